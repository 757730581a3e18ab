"""One instance's pose as it goes between the stages of the pipeline."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import MAP_SIDE, CropCamera, pixel_centres
from fs6d_edge.core.geometry import dehomogenise, homogeneous
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.runtime.evidence import Evidence

# A pose is a ghost if this share of the pixels that it rests on belong to a better one.
_MOST_SHARED = 0.5
# From a crop's middle to just past its corners, in crop coordinates.
_CROP_RADIUS = 1.5
# Every second row and column of a mask is enough to measure a share.
_SAMPLED = np.s_[::2, ::2]


class Expected(NamedTuple):
    """An object, and a pose that it is near: from its unit frame to the camera's, in diameters."""

    object_index: int
    pose: Rigid


class Rating(NamedTuple):
    """What the evidence for a pose amounts to. The errors are those on renders."""

    presence: float  # the probability that the object is there, roughly as placed
    confidence: float  # that the pose is right
    sideways_error: float  # in diameters
    depth_error: float
    angle_error: float  # in radians


UNRATED = Rating(0.0, 0.0, np.inf, np.inf, np.inf)


class Unrefined(NamedTuple):
    """The two branches' own answer."""

    pose: Rigid
    retrieved: Array  # the first candidate's rotation, before verification


@dataclass(frozen=True)
class Estimate:
    """Poses go from the object's unit frame to the camera's, in diameters."""

    index: int  # of the object in the bundle
    pose: Rigid
    evidence: Evidence
    outline: Array  # (n, 3) points of the silhouette in the camera's frame
    crop: CropCamera
    mask: Array  # the crop's pixels at which the object is visible
    tracked: bool  # followed from an earlier frame, and not found by the detector
    unrefined: Unrefined | None = None  # the rotation branch does not run for a tracked pose
    rating: Rating = UNRATED

    @property
    def confidence(self) -> float:
        """The probability that the pose is right."""
        return self.rating.confidence

    def share_within(self, other: "Estimate") -> float:
        """How much of what this one sees of its object the other sees as its own."""
        reach = _CROP_RADIUS / self.crop.focal + _CROP_RADIUS / other.crop.focal
        cosine_between_aims = self.crop.R_crop_camera[2] @ other.crop.R_crop_camera[2]
        if cosine_between_aims < 1 - reach**2 / 2:  # the crops do not overlap
            return 0.0
        points = homogeneous(pixel_centres(MAP_SIDE)[_SAMPLED][self.mask[_SAMPLED]])
        if not len(points):
            return 1.0
        rays = (points * [1, 1, self.crop.focal]) @ self.crop.R_crop_camera
        x, y = np.rint(dehomogenise(rays @ other.crop.as_matrix(MAP_SIDE).T)).astype(int).T
        inside = (np.minimum(x, y) >= 0) & (np.maximum(x, y) < MAP_SIDE)
        return float(other.mask[y[inside], x[inside]].sum() / len(points))


def distinct(estimates: Iterable[Estimate], least_confidence: float = 0.0) -> list[Estimate]:
    """Those that are confident enough, the most confident first, and without ghosts."""
    kept: list[Estimate] = []
    for estimate in sorted(estimates, key=lambda one: -one.confidence):
        if not estimate.confidence >= least_confidence:
            continue
        if all(estimate.share_within(better) < _MOST_SHARED for better in kept):
            kept.append(estimate)
    return kept
