"""A bundle's results on a dataset."""

import time
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from fs6d_edge.core.errors import InputError
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.evaluation.bop import LEAST_VISIBLE, DatasetImage
from fs6d_edge.evaluation.detection_files import Boxes
from fs6d_edge.evaluation.results import Result
from fs6d_edge.runtime.detection import Detection, promising
from fs6d_edge.runtime.estimate import Estimate, distinct
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.runtime.view import View

BoxSource = Literal["detector", "truth"] | Boxes


class Prediction(NamedTuple):
    """One estimate in one of a dataset's images."""

    frame: DatasetImage
    view: View
    bop_id: int
    estimate: Estimate
    seconds: float  # that the whole image took


def predict(
    pipeline: Pipeline,
    frames: Iterable[DatasetImage],
    indices: dict[int, int],
    boxes: BoxSource = "detector",
    refine: bool = True,
) -> list[Result]:
    """`best_estimates`, as rows of a results file."""
    results = []
    for found in best_estimates(pipeline, frames, indices, boxes):
        reported = pipeline.as_pose(found.estimate, found.view, refine)
        result = Result(
            scene=found.frame.scene,
            image=found.frame.image,
            bop_id=found.bop_id,
            score=found.estimate.confidence,
            pose=Rigid.from_matrix(reported.T_camera_object),
            seconds=found.seconds,
        )
        results.append(result)
    return results


def best_estimates(
    pipeline: Pipeline,
    frames: Iterable[DatasetImage],
    indices: dict[int, int],
    boxes: BoxSource = "detector",
) -> Iterator[Prediction]:
    """Each target's best poses, whatever their confidence; or all, where no targets are known.

    `indices` is from `match_parts`.
    """
    for frame in frames:
        view = View(frame.read(), frame.camera)
        start = time.perf_counter()
        detections = _boxes(pipeline, view, frame, indices, boxes)
        estimates = distinct(pipeline.locate(view, detections))
        seconds = time.perf_counter() - start
        for bop_id, index in indices.items():
            own = [estimate for estimate in estimates if estimate.index == index]
            if frame.is_counted:
                own = own[: frame.targets.get(bop_id, 0)]
            for estimate in own:
                yield Prediction(frame, view, bop_id, estimate, seconds)


def _boxes(
    pipeline: Pipeline, view: View, frame: DatasetImage, indices: dict[int, int], boxes: BoxSource
) -> list[Detection]:
    """What `run` would try and, where that is fewer than the targets, the next best."""
    if boxes == "truth":
        return _labelled_boxes(frame, indices)
    if isinstance(boxes, str):
        found = pipeline.detect(view, least_score=0.0)
    else:
        found = boxes.get((frame.scene, frame.image), [])
    if not frame.is_counted:
        return promising([detection for detection in found if detection.index in indices.values()])
    chosen = []
    for bop_id, count in frame.targets.items():
        own = [detection for detection in found if detection.index == indices.get(bop_id)]
        chosen += own[: max(count, len(promising(own)))]
    return chosen


def _labelled_boxes(frame: DatasetImage, indices: dict[int, int]) -> list[Detection]:
    if not frame.labelled:
        raise InputError(f"{frame.path} has no labels to take boxes from. Use --boxes detector.")
    detections = []
    for truth in frame.truths:
        if truth.bop_id not in indices or truth.visible < LEAST_VISIBLE:
            continue
        if truth.box is None:
            raise InputError(
                f"{frame.path} has no bbox_obj in scene_gt_info.json. Use --boxes detector."
            )
        detections.append(Detection(indices[truth.bop_id], truth.box, score=1.0))
    return detections
