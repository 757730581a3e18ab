"""The xyz map as constraints on a pose, and the fit to those alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import MAP_SIDE, pixel_centres
from fs6d_edge.core.graphs import MASK, XYZ, XYZ_LOG_ERROR
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.runtime.solver import POSE_NUMBERS, constraint_rows, normal_matrix, numbers_of, step

PIXELS = 192
# The Cauchy loss's width once a pose is near, in predicted errors.
FINAL_WIDTH = 2.5
# A pixel whose mask's logit is under this is too near the edge to use.
_SURELY_VISIBLE = 0.5

# The Cauchy loss's width at each step of a fit.
Widths = tuple[float, ...]


@dataclass(frozen=True)
class Matches:
    """Pixels and the model points seen at them, for a batch of crops.

    Poses are given as (crops, hypotheses), in each crop's frame, in diameters.
    """

    rows: Array  # (crops, 1, 2n, 12): each pixel's constraint in x, then each one's in y
    precision: Array  # (crops, 1, n) inverse variances, zero for padding

    @classmethod
    def from_points(cls, points: Array, rays: Array, errors: Array) -> "Matches":
        """(crops, n, 3) model points, their rays' x/z and y/z, and their errors (inf to ignore)."""
        crops, count, _ = rays.shape
        planes = np.zeros((crops, 2, count, 3))
        planes[:, 0, :, 0] = 1
        planes[:, 1, :, 1] = 1
        planes[..., 2] = -rays.swapaxes(1, 2)
        rows = constraint_rows(planes, points[:, None]).reshape(crops, 1, -1, POSE_NUMBERS)
        return cls(rows, errors[:, None] ** -2.0)

    @classmethod
    def from_maps(cls, maps: Array, focals: Array) -> "Matches":
        """PIXELS pixels of each crop, spread evenly over those that show its object."""
        flat = maps.reshape(*maps.shape[:2], -1)
        chosen = np.zeros((len(maps), PIXELS), int)
        for row, mask in zip(chosen, flat[:, MASK], strict=True):
            visible = np.flatnonzero(mask > _SURELY_VISIBLE)
            if len(visible):
                row[:] = visible[np.arange(PIXELS) * len(visible) // PIXELS]
        values = flat[np.arange(len(maps))[:, None], :, chosen].astype(np.float64)
        is_visible = values[..., MASK] > _SURELY_VISIBLE
        errors = np.where(is_visible, np.exp(values[..., XYZ_LOG_ERROR]), np.inf)
        rays = pixel_centres(MAP_SIDE).reshape(-1, 2)[chosen] / focals[:, None, None]
        return cls.from_points(values[..., XYZ], rays, errors)

    def squared_residuals(self, poses: Rigid) -> Array:
        """(crops, hypotheses, n)."""
        squares = (numbers_of(poses) @ self.rows[:, 0].swapaxes(1, 2)) ** 2
        count = self.precision.shape[-1]
        return squares[..., :count] + squares[..., count:]

    def normal(self, poses: Rigid, width: float) -> Array:
        """The normal matrices under a Cauchy loss of that width."""
        weights = self.precision / (1 + self.squared_residuals(poses) * self.precision / width**2)
        return normal_matrix(self.rows, np.concatenate([weights, weights], -1))

    def cost(self, poses: Rigid) -> Array:
        """(crops, hypotheses): the mean Cauchy loss."""
        return np.log1p(self.squared_residuals(poses) * self.precision / FINAL_WIDTH**2).mean(-1)


def as_labelled(matches: Matches, starts: Rigid, symmetries: Sequence[Array]) -> Rigid:
    """Each start as the look-alike that the xyz map chose, given each crop's (s, 4, 4) table."""
    rows = starts.rows.copy()
    for crop, table in enumerate(symmetries):
        if len(table) == 1:
            continue
        normal = normal_matrix(matches.rows[crop, 0], np.tile(matches.precision[crop, 0], 2))
        options = Rigid(rows[crop, :, None] @ table)
        numbers = numbers_of(options)
        best = (numbers @ normal * numbers).sum(-1).argmin(1)
        rows[crop] = options.rows[np.arange(len(best)), best]
    return Rigid(rows)


def fit_points(matches: Matches, starts: Rigid, widths: Widths) -> Rigid:
    """For each crop, the one of its hypotheses that ends best."""
    poses = starts
    for width in widths:
        poses, _ = step(poses, matches.normal(poses, width))
    return poses[np.arange(len(poses)), matches.cost(poses).argmin(1)]
