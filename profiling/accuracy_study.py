"""A one-object bundle's poses in a dataset's images, and the figures that are drawn from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from fs6d_edge.backends import open_backend
from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.images import list_images, read_image
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.evaluation.bop import DatasetImage
from fs6d_edge.evaluation.metrics import TOLERANCE, Errors, pose_errors
from fs6d_edge.evaluation.part_matching import match_parts
from fs6d_edge.evaluation.scoring import read_model
from fs6d_edge.profiling.altered_frames import OTHER_CAMERAS, paint_out, resampling
from fs6d_edge.runtime.confidence import LEAST_CONFIDENCE
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.runtime.poses import Pose
from fs6d_edge.runtime.view import View

# A normal distribution's standard deviation, over its median absolute deviation.
_DEVIATIONS_A_MEDIAN = 1.48
_NEAR_PX = 5
# The empty photographs have no calibration, so they are taken for a usual webcam's.
_FIELD_OF_VIEW_DEG = 60


class ScoredPose(NamedTuple):
    """A pose, and how far it is from the truth."""

    pose: Pose
    errors: Errors
    is_right: bool  # by ADD(-S)


@dataclass(frozen=True)
class Sighting:
    """What was found in one image."""

    image: DatasetImage
    truth: Rigid
    poses: list[ScoredPose]  # whatever their confidence, the most confident first

    @property
    def is_right(self) -> bool:
        """Whether the most confident pose is."""
        return bool(self.poses) and self.poses[0].is_right

    @property
    def reported(self) -> list[ScoredPose]:
        """The poses that are confident enough under the defaults."""
        return [one for one in self.poses if one.pose.confidence >= LEAST_CONFIDENCE]


class AccuracyStudy:
    """One bundle on those of `images` that show its object. Figures are text, by their titles."""

    def __init__(self, bundle: Bundle, dataset: Path, images: list[DatasetImage]) -> None:
        if len(bundle.parts) != 1:
            raise InputError(
                f"{bundle.source} holds {len(bundle.parts)} objects. Give bundles of one each."
            )
        (self._bop_id,) = match_parts(bundle.parts, dataset, images)
        self._model = read_model(dataset, self._bop_id)
        self._pipeline = Pipeline(bundle, open_backend(bundle))
        self.sightings = [
            self._sight(image, View(image.read(), image.camera))
            for image in images
            if self._bop_id in image.targets
        ]

    def accuracy(self) -> dict[str, str]:
        """Of each image's most confident pose, through the dataset's camera and through others."""
        depth_errors = [
            100 * sighting.poses[0].errors.depth / sighting.truth.distance
            for sighting in self.sightings
            if sighting.poses
        ]
        bias = np.median(depth_errors)
        spread = _DEVIATIONS_A_MEDIAN * np.median(np.abs(np.subtract(depth_errors, bias)))
        figures = {
            "ADD, %": _percent_right(self.sightings),
            "depth bias, % of distance": f"{bias:+.2f}",
            "depth spread, % of distance": f"{spread:.2f}",
        }
        for name, camera in OTHER_CAMERAS.items():
            figures[f"ADD at {name}, %"] = _percent_right(self._seen_through(camera))
        return figures

    def reported_poses(self) -> dict[str, str]:
        """Of the poses that the defaults keep."""
        keeps_a_pose = [bool(sighting.reported) for sighting in self.sightings]
        reported = [one for sighting in self.sightings for one in sighting.reported]
        near = [one.errors.reprojection_px < _NEAR_PX for one in reported]
        within_sigma = [
            [one.errors.sideways < one.pose.sigma.sideways_m for one in reported],
            [abs(one.errors.depth) < one.pose.sigma.depth_m for one in reported],
            [one.errors.rotation_deg < one.pose.sigma.angle_deg for one in reported],
        ]
        by_axis = " / ".join(_percent(flags) for flags in within_sigma)
        return {
            "frames that keep a pose, %": _percent(keeps_a_pose),
            f"reported poses within {_NEAR_PX} px, %": _percent(near),
            "reported poses right by ADD, %": _percent([one.is_right for one in reported]),
            "errors within sigma (sideways / depth / angle), %": by_axis,
        }

    def false_alarms(self, empty_photographs: Path) -> dict[str, str]:
        """In a folder of photographs without the object, and in the images once it is gone."""
        in_empty = []
        for path in list_images(empty_photographs):
            rgb = read_image(path)
            height, width, _ = rgb.shape
            camera = Camera.from_field_of_view(_FIELD_OF_VIEW_DEG, width, height)
            in_empty.append(self._reports_a_pose(rgb, camera))
        in_painted = []
        for sighting in self.sightings:
            camera = sighting.image.camera
            rgb = paint_out(sighting.image.read(), camera, self._model.points, sighting.truth)
            in_painted.append(self._reports_a_pose(rgb, camera))
        return {
            "empty photographs with a pose": f"{sum(in_empty)} of {len(in_empty)}",
            "painted-out frames with a pose": f"{sum(in_painted)} of {len(in_painted)}",
        }

    def _sight(self, image: DatasetImage, view: View) -> Sighting:
        truth = next(one.pose for one in image.truths if one.bop_id == self._bop_id)
        poses = []
        for estimate in self._pipeline.find(view, least_confidence=0):
            pose = self._pipeline.as_pose(estimate, view)
            found = Rigid.from_matrix(pose.T_camera_object)
            errors = pose_errors(found, truth, self._model, image.camera.K)
            poses.append(ScoredPose(pose, errors, errors.add < TOLERANCE * self._model.diameter))
        return Sighting(image, truth, poses)

    def _seen_through(self, camera: Camera) -> list[Sighting]:
        images = [sighting.image for sighting in self.sightings]
        maps = resampling(images[0].camera, camera)
        sightings = []
        for image in images:
            rgb = cv2.remap(image.read(), *maps, cv2.INTER_CUBIC)
            sightings.append(self._sight(image, View(rgb, camera)))
        return sightings

    def _reports_a_pose(self, rgb: Array, camera: Camera) -> bool:
        return bool(self._pipeline.find(View(rgb, camera), LEAST_CONFIDENCE))


def _percent_right(sightings: list[Sighting]) -> str:
    return _percent([sighting.is_right for sighting in sightings])


def _percent(flags: Sequence[bool]) -> str:
    return f"{np.mean(flags) * 100:.1f}" if flags else "-"
