"""python -m fs6d_edge.profiling.paper DATASET RENDERED.fs6d TUNED.fs6d OUTPUT"""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from matplotlib.figure import Figure

from fs6d_edge.cli.common import say
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.files import atomic, write_bytes
from fs6d_edge.profiling import ledger, reporting
from fs6d_edge.profiling.paper import codebook_experiments as books
from fs6d_edge.profiling.paper import runtime_experiments as runtime
from fs6d_edge.profiling.paper import training_experiments as training
from fs6d_edge.profiling.paper.study import Row, Study


@dataclass(frozen=True)
class Experiment:
    title: str
    points: Sequence[Any]
    measure: Callable[[Study, Any], Row]


EXPERIMENTS = {
    "views": Experiment("Views N", (500, 1000, 2000, 4000, 8000), books.views),
    "distance": Experiment("Codebook distance k, at 1000 views", (2, 3, 5, 10), books.distance),
    "thresholds": Experiment("Threshold, degrees", (2, 5, 10, 15, 30), books.thresholds),
    "real": Experiment("Real frames", (0, 10, 50, 177, 600), training.real_frames),
    "size": Experiment("Translation branch", training.SIZES, training.branch_size),
    "dims": Experiment("PCA dimensions", (16, 48, 96, 1024), books.dimensions),
    "precision": Experiment("Precision", runtime.PRECISIONS, runtime.precision),
    "refinement": Experiment("Refinement", ("renders only", "fine-tuned"), runtime.refinement),
    "memory": Experiment("Memory by module", (*ledger.ROWS, "total"), runtime.memory),
}


def main(
    dataset: Path, rendered: Path, tuned: Path, output: Path,
    minutes: Annotated[float, typer.Option(min=0.01, help="For each run that trains.")] = 1.5,
    only: Annotated[list[str] | None, typer.Option(help=", ".join(EXPERIMENTS))] = None,
) -> None:  # fmt: skip
    """Write OUTPUT/paper.md and paper.png. Run it again to resume."""
    if unknown := set(only or ()) - EXPERIMENTS.keys():
        raise InputError(
            f"There is no experiment {min(unknown)}. Choose from {', '.join(EXPERIMENTS)}."
        )
    bundles = Bundle.load(rendered), Bundle.load(tuned)
    # Other data, weights or minutes start afresh.
    digest = hashlib.sha256(f"{dataset.resolve()} {minutes}".encode())
    for bundle in bundles:
        digest.update(bundle.graph("translation") + bundle.graph("detector"))
    study = Study(dataset, *bundles, minutes, output / digest.hexdigest()[:12])
    tables = {
        experiment.title: {str(p): _row(study, name, experiment, p) for p in experiment.points}
        for name, experiment in EXPERIMENTS.items()
        if not only or name in only
    }
    text = "\n".join(_markdown(title, table) for title, table in tables.items())
    write_bytes(output / "paper.md", text.encode())
    _plot(tables, output / "paper.png")
    print(text)
    say(f"Wrote {output / 'paper.md'} and {output / 'paper.png'}")


def _row(study: Study, name: str, experiment: Experiment, point: Any) -> Row:
    path = study.folder / f"{name}-{experiment.points.index(point)}.json"
    if not path.exists():
        say(f"{experiment.title}: {point}")
        write_bytes(path, json.dumps(experiment.measure(study, point)).encode())
    return json.loads(path.read_bytes())


def _markdown(title: str, table: dict[str, Row]) -> str:
    lines = [[title, *table], ["---"] * (len(table) + 1)]
    for measure in next(iter(table.values())):
        values = (row[measure] for row in table.values())
        lines.append([measure, *("" if value is None else f"{value:.1f}" for value in values)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _plot(tables: dict[str, dict[str, Row]], path: Path) -> None:
    """Each experiment's percentages, or else its megabytes."""
    rows = -(-len(tables) // 3)
    figure = Figure(figsize=(13, 3.6 * rows), layout="constrained")
    for place, (title, table) in enumerate(tables.items(), 1):
        axes, measures = figure.add_subplot(rows, 3, place, title=title), next(iter(table.values()))
        shown = [m for m in measures if m.endswith("%")] or list(measures)
        for measure in shown:
            values = [
                float("nan") if row[measure] is None else row[measure] for row in table.values()
            ]
            style = "x--" if measure.startswith("paper") else "o-"
            axes.plot(list(table), values, style, label=measure)  # type: ignore[arg-type]
        if shown[0].endswith("%"):  # a frame or two must not look like a trend
            axes.set_ylim(min(axes.get_ylim()[0], 80), 101)
        else:
            axes.set_yscale("log")
        if max(map(len, table)) > 12:
            axes.set_xticks(range(len(table)), table, rotation=25, size=7, ha="right")
        axes.legend(fontsize=7)
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=80)


if __name__ == "__main__":
    reporting.launch(main)
