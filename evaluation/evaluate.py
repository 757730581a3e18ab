"""What `fs6d-edge eval` does: poses for a split, from a bundle or a file, and their scores."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError
from fs6d_edge.evaluation.bop import DatasetImage, read_split
from fs6d_edge.evaluation.detection_files import read_detections
from fs6d_edge.evaluation.part_matching import match_parts
from fs6d_edge.evaluation.predict import BoxSource, predict
from fs6d_edge.evaluation.results import Result, read_results, write_results
from fs6d_edge.evaluation.same_part import require_same_parts
from fs6d_edge.evaluation.scoring import Summary, score
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.runtime.pipeline import Pipeline

log = logging.getLogger("fs6d_edge")


@dataclass(frozen=True)
class Split:
    """Which of a dataset's frames to evaluate on."""

    dataset: Path
    name: str = "test"
    sensor: str | None = None
    targets_file: Path | None = None

    def read(self, allow_unlabelled: bool = False) -> list[DatasetImage]:
        """Its frames, as `read_split` gives them."""
        return read_split(self.dataset, self.name, self.sensor, self.targets_file, allow_unlabelled)


@dataclass(frozen=True)
class Evaluation:
    """A split's poses, and each object's scores by its id. Without labels there are no scores."""

    results: list[Result]
    summaries: dict[int, Summary]


def evaluate_bundle(
    bundle: Bundle,
    split: Split,
    open_backend: Callable[[Bundle], Backend],
    *,
    boxes: str = "detector",
    refine: bool = True,
    results_file: Path | None = None,
    progress: Callable[[list[DatasetImage]], Iterable[DatasetImage]] = iter,
) -> Evaluation:
    """Estimate a split's poses and score them. `boxes` is detector, truth or a detection file.

    The backend may take minutes to build its engines, so it is opened after the inputs are checked.
    """
    frames = split.read(allow_unlabelled=True)
    if not frames[0].labelled and not results_file:
        raise InputError(
            f"{split.dataset / split.name} has no labels to score against. "
            "Give --results FILE to write its poses, or another --split."
        )
    indices = match_parts(bundle.parts, split.dataset, frames)
    require_same_parts(bundle, split.dataset, indices, needs_models=False)
    box_source = _box_source(boxes, indices)

    backend = open_backend(bundle)
    log.info("%d frames on %s, %s", len(frames), backend.name, backend.precision)
    results = predict(Pipeline(bundle, backend), progress(frames), indices, box_source, refine)
    if results_file:
        write_results(results_file, results)
    if not frames[0].labelled:
        return Evaluation(results, summaries={})
    return _scored(split, frames, results, list(indices))


def evaluate_file(path: Path, split: Split, results_file: Path | None = None) -> Evaluation:
    """Score a BOP results file on all of a split's objects. `results_file` gets a copy."""
    frames = split.read()
    results = read_results(path)
    if results_file:
        write_results(results_file, results)
    bop_ids = sorted({bop_id for frame in frames for bop_id in frame.targets})
    return _scored(split, frames, results, bop_ids)


def _box_source(boxes: str, indices: dict[int, int]) -> BoxSource:
    if boxes == "detector":
        return "detector"
    if boxes == "truth":
        return "truth"
    return read_detections(Path(boxes), indices)


def _scored(
    split: Split, frames: list[DatasetImage], results: list[Result], bop_ids: list[int]
) -> Evaluation:
    summaries = score(split.dataset, frames, results, bop_ids)
    if not summaries:
        raise InputError(
            f"No frame has a target among objects {bop_ids}. Give another --split or --sensor."
        )
    return Evaluation(results, summaries)
