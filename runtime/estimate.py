"""One instance's pose as the pipeline finds it, and the evidence for it."""

from dataclasses import dataclass

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import MAP_SIDE, CropCamera, pixel_centres
from fs6d_edge.core.geometry import dehomogenise, homogeneous
from fs6d_edge.runtime.refine import Fit

LOG_DISTANCE = 0


@dataclass(frozen=True)
class Estimate:
    """Poses are (3, 4), from the unit frame to the camera's, in diameters."""

    index: int
    P: Array
    evidence: Array
    outline: Array  # (n, 3) points of the silhouette in the camera's frame
    outline_error: float  # in crop pixels
    view: CropCamera
    mask: Array  # the view's pixels at which the object is visible
    # A tracked pose has neither of these.
    unrefined: Array | None = None  # the two branches' own answer
    retrieved: Array | None = None  # (3, 3) the first candidate's rotation, before verification

    def share_within(self, other: "Estimate") -> float:
        """How much of what this one sees of its object the other sees as its own."""
        reach = 1.5 / self.view.focal + 1.5 / other.view.focal
        if self.view.R_crop_camera[2] @ other.view.R_crop_camera[2] < 1 - reach**2 / 2:
            return 0.0
        points = homogeneous(pixel_centres(MAP_SIDE)[::2, ::2][self.mask[::2, ::2]])
        rays = (points * [1, 1, self.view.focal]) @ self.view.R_crop_camera
        x, y = np.rint(dehomogenise(rays @ other.view.as_matrix(MAP_SIDE).T)).astype(int).T
        inside = (np.minimum(x, y) >= 0) & (np.maximum(x, y) < MAP_SIDE)
        return float(other.mask[y[inside], x[inside]].sum() / len(x)) if len(x) else 1.0


def fit_evidence(fit: Fit) -> Array:
    """(b, FIT_FEATURES)."""
    variance, depth = np.linalg.inv(fit.information).diagonal(0, 1, 2), fit.P[:, 2, 3]
    positive = [
        depth,
        fit.xyz_cost + 0.02,
        fit.xyz_error + 1e-3,
        fit.outline_error + 0.05,
        fit.visible + 0.05,
        fit.area + 0.01,
        variance[:, :3].sum(1),
        variance[:, 5],
    ]
    return np.log(np.maximum(positive, 1e-12)).T


def detection_evidence(detector: float, verification: float, turn: float, shift: float) -> Array:
    """`turn` and `shift`, in distance, are how far the fit moved from the two branches' answer."""
    positive = min(max(detector, 1e-12), 0.8), turn + 0.1, shift + 0.03
    return np.array([*np.log(positive), verification])
