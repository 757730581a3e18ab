"""fs6d-edge eval"""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from fs6d_edge.backends import open_backend
from fs6d_edge.cli import common
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.files import refuse_existing
from fs6d_edge.model import DEMO_BUNDLE

if TYPE_CHECKING:
    from fs6d_edge.evaluation.bop import DatasetImage
    from fs6d_edge.evaluation.scoring import Summary


class _Column(NamedTuple):
    heading: str
    field: str  # of Summary
    decimals: int
    in_percent: bool = False

    def cell(self, summary: "Summary") -> str:
        value = getattr(summary, self.field)
        if self.in_percent:
            value *= 100
        return f"{value:.{self.decimals}f}"


_COLUMNS = (
    _Column("targets", "targets", decimals=0),
    _Column("ADD(-S) %", "add", decimals=2, in_percent=True),
    _Column("AUC 10cm", "auc_10cm", decimals=1, in_percent=True),
    _Column("AUC 1cm", "auc_1cm", decimals=1, in_percent=True),
    _Column("AR MSSD", "mssd", decimals=6),
    _Column("AR MSPD", "mspd", decimals=6),
    _Column("<5px %", "within_5px", decimals=1, in_percent=True),
    _Column("rot deg", "rotation_deg", decimals=2),
    _Column("depth mm", "depth_mm", decimals=1),
    _Column("reproj px", "reprojection_px", decimals=2),
)


def evaluate(
    dataset: Annotated[Path, typer.Argument(help="A dataset in BOP's layout.")],
    split: Annotated[str, typer.Option(help="The dataset's folder to score.")] = "test",
    sensor: common.SensorOption = None,
    targets: Annotated[
        Path | None, typer.Option(help="A BOP targets file.  [default: a test split's own]")
    ] = None,
    bundle: common.BundleOption = DEMO_BUNDLE,
    boxes: Annotated[
        str, typer.Option(metavar="detector|truth|FILE", help="FILE is a BOP detections file.")
    ] = "detector",
    results: Annotated[Path | None, typer.Option(help="Write a BOP results file.")] = None,
    from_results: Annotated[
        Path | None, typer.Option(help="Score this BOP results file, not a bundle.")
    ] = None,
    refine: common.RefineOption = True,
    backend: common.BackendOption = "auto",
    precision: common.PrecisionOption = None,
    overwrite: common.OverwriteOption = False,
) -> None:
    """Score poses against a dataset's labels. Without labels, only write --results."""
    if from_results and bundle != DEMO_BUNDLE:
        raise InputError(
            "--from-results scores a file and --bundle scores a bundle. Give one of them."
        )
    refuse_existing(overwrite, results)
    # The base install lacks what this imports.
    from fs6d_edge.evaluation.evaluate import Split, evaluate_bundle, evaluate_file

    chosen = Split(dataset, split, sensor, targets)
    if from_results:
        evaluation = evaluate_file(from_results, chosen, results)
    else:
        evaluation = evaluate_bundle(
            Bundle.load(bundle),
            chosen,
            partial(open_backend, name=backend, precision=precision),
            boxes=boxes,
            refine=refine,
            results_file=results,
            progress=_with_progress_bar,
        )
    if evaluation.summaries:
        _print_scores(evaluation.summaries)
    else:
        count = len(evaluation.results)
        typer.echo(f"Wrote {count} poses to {results}. There are no labels to score them by.")


def _with_progress_bar(frames: list["DatasetImage"]) -> Iterable["DatasetImage"]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    hidden = not console.is_terminal
    return track(frames, "Estimating", console=console, transient=True, disable=hidden)


def _print_scores(summaries: dict[int, "Summary"]) -> None:
    from fs6d_edge.evaluation.scoring import overall

    named = {str(bop_id): summary for bop_id, summary in summaries.items()}
    named["mean"] = overall(list(summaries.values()))
    rows = []
    for name, summary in named.items():
        cells = [column.cell(summary) for column in _COLUMNS]
        rows.append([name, *cells])
    headings = [column.heading for column in _COLUMNS]
    common.print_table(["object", *headings], rows)
    typer.echo(
        "ADD(-S) is at 0.1 diameter. AR is over all targets. The last three columns are medians."
    )
