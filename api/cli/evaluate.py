"""fs6d-edge eval"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fs6d_edge.backends import open_backend
from fs6d_edge.cli import common
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError
from fs6d_edge.model import DEMO_BUNDLE
from fs6d_edge.runtime.pipeline import Pipeline

if TYPE_CHECKING:
    from fs6d_edge.evaluation.bop import DatasetImage
    from fs6d_edge.evaluation.results import Result

# Heading, field of Summary, factor, decimals.
_COLUMNS = (
    ("targets", "targets", 1, 0),
    ("ADD(-S) %", "add", 100, 2),
    ("AUC 10cm", "auc_10cm", 100, 1),
    ("AUC 1cm", "auc_1cm", 100, 1),
    ("AR MSSD", "mssd", 1, 6),
    ("AR MSPD", "mspd", 1, 6),
    ("<5px %", "within_5px", 100, 1),
    ("rot deg", "rotation_deg", 1, 2),
    ("depth mm", "depth_mm", 1, 1),
    ("reproj px", "reprojection_px", 1, 2),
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
    common.refuse_existing(overwrite, results)
    from rich.console import Console
    from rich.progress import track

    from fs6d_edge.evaluation import bop
    from fs6d_edge.evaluation.detection_files import read_detections
    from fs6d_edge.evaluation.predict import predict
    from fs6d_edge.evaluation.results import read_results, write_results
    from fs6d_edge.evaluation.same_part import require_same_parts

    frames = bop.read_split(dataset, split, sensor, targets, allow_unlabelled=not from_results)
    labelled = frames[0].labelled
    if not labelled and not results:
        raise InputError(
            f"{dataset / split} has no labels to score against. "
            "Give --results FILE to write its poses, or another --split."
        )
    if from_results:
        found = read_results(from_results)
        bop_ids = sorted({bop_id for frame in frames for bop_id in frame.targets})
    else:
        loaded = Bundle.load(bundle)
        console = Console(stderr=True)
        indices = bop.match_parts(loaded.parts, dataset, frames)
        require_same_parts(loaded, dataset, indices, needs_models=False)
        source: Any = (
            boxes if boxes in ("detector", "truth") else read_detections(Path(boxes), indices)
        )
        pipeline = Pipeline(loaded, open_backend(loaded, backend, precision))
        common.say(f"{len(frames)} frames on {pipeline.backend.name}, {pipeline.backend.precision}")
        shown = track(
            frames, "Estimating", console=console, transient=True, disable=not console.is_terminal
        )
        found = predict(pipeline, shown, indices, source, refine)
        bop_ids = list(indices)
    if results:
        write_results(results, found)
    if labelled:
        _print_scores(dataset, frames, found, bop_ids)
    else:
        typer.echo(f"Wrote {len(found)} poses to {results}. There are no labels to score them by.")


def _print_scores(
    dataset: Path, frames: list["DatasetImage"], found: list["Result"], bop_ids: list[int]
) -> None:
    from fs6d_edge.evaluation import scoring

    summaries = scoring.score(dataset, frames, found, bop_ids)
    if not summaries:
        raise InputError(
            f"No frame has a target among objects {bop_ids}. Give another --split or --sensor."
        )
    rows = {str(bop_id): summary for bop_id, summary in summaries.items()}
    rows["mean"] = scoring.overall(list(summaries.values()))
    common.print_table(
        ["object", *(column[0] for column in _COLUMNS)],
        (
            [name, *(f"{getattr(s, field) * by:.{places}f}" for _, field, by, places in _COLUMNS)]
            for name, s in rows.items()
        ),
    )
    typer.echo(
        "ADD(-S) is at 0.1 diameter. AR is over all targets. The last three columns are medians."
    )
