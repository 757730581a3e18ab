"""A bundle's results on a dataset."""

import time
from collections.abc import Iterable, Iterator
from typing import Literal

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.evaluation.bop import LEAST_VISIBLE, Frame
from fs6d_edge.evaluation.detection_files import Boxes
from fs6d_edge.evaluation.results import Result
from fs6d_edge.runtime.confidence import Judge, Rated
from fs6d_edge.runtime.detection import Detection, promising
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.runtime.poses import as_pose

BoxSource = Literal["detector", "truth"] | Boxes


def predict(
    pipeline: Pipeline, judge: Judge, frames: Iterable[Frame], indices: dict[int, int],
    boxes: BoxSource = "detector", refine: bool = True,
) -> list[Result]:  # fmt: skip
    """Each target's best poses, whatever their confidence; or all, where no targets are known.

    `indices` is from bop.match_parts.
    """
    results = []
    for frame, bop_id, rated, seconds in best_estimates(pipeline, judge, frames, indices, boxes):
        T = as_pose(rated, pipeline.parts, frame.camera, refine).T_camera_object
        results.append(Result(frame.scene, frame.image, bop_id, rated.confidence, T, seconds))
    return results


def best_estimates(
    pipeline: Pipeline, judge: Judge, frames: Iterable[Frame], indices: dict[int, int],
    boxes: BoxSource = "detector",
) -> Iterator[tuple[Frame, int, Rated, float]]:  # fmt: skip
    """With each one's frame, BOP id, and the seconds that the frame took."""
    for frame in frames:
        rgb = frame.read()
        start = time.perf_counter()
        detections = _boxes(pipeline, rgb, frame, indices, boxes)
        rated = judge.best(pipeline.locate(rgb, frame.camera, detections), 0)
        seconds = time.perf_counter() - start
        for bop_id, index in indices.items():
            own = [one for one in rated if one.estimate.index == index]
            if frame.is_counted:
                own = own[: frame.targets.get(bop_id, 0)]
            yield from ((frame, bop_id, one, seconds) for one in own)


def _boxes(
    pipeline: Pipeline, rgb: Array, frame: Frame, indices: dict[int, int], boxes: BoxSource
) -> list[Detection]:
    """What `run` would try and, where that is fewer than the targets, the next best."""
    if boxes == "truth":
        return _labelled(frame, indices)
    found = (
        pipeline.detect(rgb, frame.camera, 0.0)
        if isinstance(boxes, str)
        else boxes.get((frame.scene, frame.image), [])
    )
    if not frame.is_counted:
        return promising([one for one in found if one.index in indices.values()])
    chosen = []
    for bop_id, count in frame.targets.items():
        own = [detection for detection in found if detection.index == indices.get(bop_id)]
        chosen += own[: max(count, len(promising(own)))]
    return chosen


def _labelled(frame: Frame, indices: dict[int, int]) -> list[Detection]:
    if not frame.labelled:
        raise InputError(f"{frame.path} has no labels to take boxes from. Use --boxes detector.")
    detections = []
    for truth in frame.truths:
        if truth.bop_id in indices and truth.visible >= LEAST_VISIBLE:
            if truth.box is None:
                raise InputError(
                    f"{frame.path} has no bbox_obj in scene_gt_info.json. Use --boxes detector."
                )
            detections.append(Detection(indices[truth.bop_id], truth.box, 1.0))
    return detections
