"""A bundle's results on a dataset."""

import time
from collections.abc import Iterable
from typing import Literal

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.images import read_image
from fs6d_edge.evaluation.bop import LEAST_VISIBLE, Frame
from fs6d_edge.evaluation.results import Result
from fs6d_edge.runtime.confidence import Calibration
from fs6d_edge.runtime.detection import Detection, detect, promising
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.runtime.poses import as_poses

Boxes = Literal["detector", "truth"]


def predict(
    pipeline: Pipeline, calibration: Calibration, frames: Iterable[Frame], indices: dict[int, int],
    boxes: Boxes = "detector", refine: bool = True,
) -> list[Result]:  # fmt: skip
    """Each target's best poses, whatever their confidence. `indices` is from bop.match_parts."""
    results = []
    for frame in frames:
        rgb, start = read_image(frame.path), time.perf_counter()
        wanted = {indices[i]: count for i, count in frame.targets.items() if i in indices}
        detections = (
            _detected(pipeline, rgb, wanted) if boxes == "detector" else _labelled(frame, indices)
        )
        estimates = pipeline.locate(rgb, frame.camera, detections)
        poses = as_poses(estimates, pipeline.parts, calibration, frame.camera, 0, refine)
        seconds = time.perf_counter() - start
        for bop_id, index in indices.items():
            own = [pose for pose in poses if pose.object == pipeline.parts[index].name]
            results += [
                Result(
                    frame.scene, frame.image, bop_id, pose.confidence, pose.T_camera_object, seconds
                )
                for pose in own[: wanted.get(index, 0)]
            ]
    return results


def _detected(pipeline: Pipeline, rgb: Array, wanted: dict[int, int]) -> list[Detection]:
    """What `run` would try and, where that is fewer than the targets, the next best."""
    found, chosen = detect(pipeline.backend, rgb, 0.0), []
    for index, count in wanted.items():
        own = [detection for detection in found if detection.index == index]
        chosen += own[: max(count, len(promising(own)))]
    return chosen


def _labelled(frame: Frame, indices: dict[int, int]) -> list[Detection]:
    detections = []
    for truth in frame.truths:
        if truth.bop_id in indices and truth.visible >= LEAST_VISIBLE:
            if truth.box is None:
                raise InputError(
                    f"{frame.path} has no bbox_obj in scene_gt_info.json. Use --boxes detector."
                )
            detections.append(Detection(indices[truth.bop_id], truth.box, 1.0))
    return detections
