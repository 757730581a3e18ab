"""python -m fs6d_edge.profiling.paper DATASET RENDERED.fs6d TUNED.fs6d OUTPUT"""

import hashlib
import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from fs6d_edge.cli.common import say
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.files import write_bytes
from fs6d_edge.profiling import ledger, reporting
from fs6d_edge.profiling.paper import codebook_experiments as codebook
from fs6d_edge.profiling.paper import runtime_experiments as runtime
from fs6d_edge.profiling.paper import training_experiments as training
from fs6d_edge.profiling.paper.study import Measures, Study
from fs6d_edge.profiling.paper.tables import Table, as_markdown, save_plots

_DIGEST_LENGTH = 12


@dataclass(frozen=True)
class Experiment:
    """One table: the same measurement at each of some points."""

    title: str
    points: Collection[Any]
    measure: Callable[[Study, Any], Measures]


EXPERIMENTS = {
    "views": Experiment("Views N", codebook.CLAIMS_BY_VIEWS, codebook.views),
    "distance": Experiment(
        f"Codebook distance k, at {codebook.VIEWS_AT_EACH_DISTANCE} views",
        (2, 3, 5, 10),
        codebook.distance,
    ),
    "thresholds": Experiment("Threshold, degrees", (2, 5, 10, 15, 30), codebook.thresholds),
    "real": Experiment("Real frames", training.FRAME_COUNTS, training.real_frames),
    "size": Experiment("Translation branch", training.SIZES, training.branch_size),
    "dims": Experiment("PCA dimensions", (16, 48, 96, 1024), codebook.dimensions),
    "precision": Experiment("Precision", runtime.BACKENDS_BY_PRECISION, runtime.precision),
    "refinement": Experiment("Refinement", runtime.TRAININGS, runtime.refinement),
    "memory": Experiment("Memory by module", ledger.ROWS, runtime.memory),
}


def main(
    dataset: Path,
    rendered: Path,
    tuned: Path,
    output: Path,
    minutes: Annotated[float, typer.Option(min=0.01, help="For each run that trains.")] = 1.5,
    only: Annotated[list[str] | None, typer.Option(help=", ".join(EXPERIMENTS))] = None,
) -> None:
    """Write OUTPUT/paper.md and paper.png. Run it again to resume."""
    chosen = set(only or EXPERIMENTS)
    unknown = chosen - EXPERIMENTS.keys()
    if unknown:
        raise InputError(
            f"There is no experiment {min(unknown)}. Choose from {', '.join(EXPERIMENTS)}."
        )
    study = _study(dataset, Bundle.load(rendered), Bundle.load(tuned), minutes, output)
    tables = {
        experiment.title: _run(study, name, experiment)
        for name, experiment in EXPERIMENTS.items()
        if name in chosen
    }
    text = "\n".join(as_markdown(title, table) for title, table in tables.items())
    write_bytes(output / "paper.md", text.encode())
    save_plots(tables, output / "paper.png")
    print(text)
    say(f"Wrote {output / 'paper.md'} and {output / 'paper.png'}")


def _study(dataset: Path, rendered: Bundle, tuned: Bundle, minutes: float, output: Path) -> Study:
    """Its folder is named for its inputs, so that other data, weights or minutes start afresh."""
    digest = hashlib.sha256(f"{dataset.resolve()} {minutes}".encode())
    for bundle in (rendered, tuned):
        digest.update(bundle.graph("translation") + bundle.graph("detector"))
    folder = output / digest.hexdigest()[:_DIGEST_LENGTH]
    return Study(dataset, rendered, tuned, minutes, folder)


def _run(study: Study, name: str, experiment: Experiment) -> Table:
    """A point is measured only if no earlier run has left its file."""
    table = {}
    for place, point in enumerate(experiment.points):
        path = study.folder / f"{name}-{place}.json"
        if not path.exists():
            say(f"{experiment.title}: {point}")
            write_bytes(path, json.dumps(experiment.measure(study, point)).encode())
        table[str(point)] = json.loads(path.read_bytes())
    return table


if __name__ == "__main__":
    reporting.launch(main)
