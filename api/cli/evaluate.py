"""fs6d-edge eval"""

from pathlib import Path
from typing import Annotated, Any

import typer

from fs6d_edge.backends import open_backend
from fs6d_edge.cli import common
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError
from fs6d_edge.estimator import DEMO_BUNDLE
from fs6d_edge.runtime.confidence import Judge
from fs6d_edge.runtime.pipeline import Pipeline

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
    """Score poses against a dataset's labels."""
    if from_results and bundle != DEMO_BUNDLE:
        raise InputError(
            "--from-results scores a file and --bundle scores a bundle. Give one of them."
        )
    common.refuse_existing(overwrite, results)
    from rich.console import Console
    from rich.progress import track

    from fs6d_edge.evaluation import bop, scoring
    from fs6d_edge.evaluation.detection_files import read_detections
    from fs6d_edge.evaluation.predict import predict
    from fs6d_edge.evaluation.results import read_results, write_results

    frames = bop.read_split(dataset, split)
    if from_results:
        found, bop_ids = read_results(from_results), sorted({i for f in frames for i in f.targets})
    else:
        loaded, console = Bundle.load(bundle), Console(stderr=True)
        indices = bop.match_parts(loaded.parts, dataset, frames)
        source: Any = (
            boxes if boxes in ("detector", "truth") else read_detections(Path(boxes), indices)
        )
        pipeline = Pipeline(loaded, open_backend(loaded, backend, precision))
        common.say(f"{len(frames)} frames on {pipeline.backend.name}, {pipeline.backend.precision}")
        shown = track(
            frames, "Estimating", console=console, transient=True, disable=not console.is_terminal
        )
        found = predict(pipeline, Judge(loaded), shown, indices, source, refine)
        bop_ids = list(indices)
    rows = {str(i): s for i, s in scoring.score(dataset, frames, found, bop_ids).items()}
    rows["mean"] = scoring.overall(list(rows.values()))
    if results:
        write_results(results, found)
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
