"""Fitting poses to the translation branch's maps. No RANSAC and no renderer.

The xyz map finds the pose from a rough start. Its errors are smooth, so they do not average out,
and depth is left about a percent off; the outline map, which is right to a fraction of a pixel,
then fixes the scale. Everything here is in the crop's frame, in diameters, batched over crops.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import CROP_SIDE, MAP_SIDE, OUTLINE_REACH_PX, pixel_centres
from fs6d_edge.core.geometry import transform
from fs6d_edge.core.graphs import MASK, OUTLINE_LOG_ERROR, XYZ, XYZ_LOG_ERROR
from fs6d_edge.runtime.outlines import Outlines
from fs6d_edge.runtime.solver import constraint_rows, normal_matrix, step

_PIXELS = 192
# The Cauchy loss's width at each step, in predicted errors: wide at first, so that a start tens
# of degrees off is pulled in, and then narrow, so that outliers are not.
FROM_RETRIEVAL = (25.0, 12.0, 6.0, 3.5, 2.5)
FROM_LAST_FRAME = (20.0, 6.0)
FROM_POSE = (3.5,)
_WIDTH = 2.5
_OUTLINE_STEPS = 3
_OUTLINE_WEIGHT = 25.0
# A real part differs from its mesh, so no edge is as sure as the map believes.
_OUTLINE_FLOOR_PX = 0.5


@dataclass(frozen=True)
class Fit:
    P: Array  # (b, 3, 4)
    information: Array  # (b, 6, 6) on turn and shift
    xyz_cost: Array  # mean robust cost, in predicted errors
    xyz_error: Array  # median residual, in diameters
    outline_error: Array  # mean distance from the model's outline to the map's, in crop pixels
    visible: Array  # share of the model's outline that borders visible pixels
    area: Array  # share of the crop that is visible object


@dataclass(frozen=True)
class Matches:
    """Pixels and the model points seen at them."""

    rows: Array  # (b, 1, 2n, 12): each pixel's constraint in x, then each one's in y
    precision: Array  # (b, 1, n) inverse variances, zero for padding

    @classmethod
    def from_points(cls, points: Array, rays: Array, errors: Array) -> "Matches":
        """(b, n, 3) model points, (b, n, 2) rays' x/z and y/z, (b, n) errors (inf to ignore)."""
        planes = np.zeros((len(rays), 2, rays.shape[1], 3))
        planes[:, 0, :, 0] = planes[:, 1, :, 1] = 1
        planes[..., 2] = -rays.swapaxes(1, 2)
        rows = constraint_rows(planes, points[:, None]).reshape(len(rays), 1, -1, 12)
        return cls(rows, errors[:, None] ** -2.0)

    @classmethod
    def from_maps(cls, maps: Array, focals: Array) -> "Matches":
        flat = maps.reshape(*maps.shape[:2], -1)
        chosen = np.zeros((len(maps), _PIXELS), int)
        for row, mask in zip(chosen, flat[:, MASK], strict=True):
            if len(visible := np.flatnonzero(mask > 0.5)):
                row[:] = visible[np.arange(_PIXELS) * len(visible) // _PIXELS]
        values = flat[np.arange(len(maps))[:, None], :, chosen].astype(np.float64)
        errors = np.where(values[..., MASK] > 0.5, np.exp(values[..., XYZ_LOG_ERROR]), np.inf)
        rays = pixel_centres(MAP_SIDE).reshape(-1, 2)[chosen] / focals[:, None, None]
        return cls.from_points(values[..., XYZ], rays, errors)

    def squared_residuals(self, P: Array) -> Array:
        """(b, h, 3, 4) poses -> (b, h, n)."""
        residuals = (P.reshape(*P.shape[:2], 12) @ self.rows[:, 0].swapaxes(1, 2)) ** 2
        count = self.precision.shape[-1]
        return residuals[..., :count] + residuals[..., count:]

    def normal(self, P: Array, width: float) -> Array:
        weights = self.precision / (1 + self.squared_residuals(P) * self.precision / width**2)
        return normal_matrix(self.rows, np.concatenate([weights, weights], -1))

    def cost(self, P: Array) -> Array:
        return np.log1p(self.squared_residuals(P) * self.precision / _WIDTH**2).mean(-1)


def as_labelled(matches: Matches, starts: Array, symmetries: Sequence[Array]) -> Array:
    """Each (b, h, 3, 4) start as the symmetric equivalent that the xyz map chose."""
    starts = starts.copy()
    for index, table in enumerate(symmetries):
        if len(table) > 1:
            normal = normal_matrix(matches.rows[index, 0], np.tile(matches.precision[index, 0], 2))
            options = starts[index, :, None] @ table
            flat = options.reshape(*options.shape[:2], 12)
            best = (flat @ normal * flat).sum(-1).argmin(1)
            starts[index] = options[np.arange(len(best)), best]
    return starts


def fit_points(
    matches: Matches, starts: Array, widths: tuple[float, ...] = FROM_RETRIEVAL
) -> Array:
    """(b, h, 3, 4) hypotheses -> (b, 3, 4): the one of each that ends best."""
    P = starts
    for width in widths:
        P = step(P, matches.normal(P, width))[0]
    return P[np.arange(len(P)), matches.cost(P).argmin(1)]


def refine(
    maps: Array,
    focals: Array,
    objects: Array,
    starts: Array,
    outlines: Outlines,
    widths: tuple[float, ...],
    symmetries: Sequence[Array] = (),
) -> Fit:
    """`symmetries` holds each crop's (s, 4, 4) table."""
    matches = Matches.from_maps(maps, focals)
    P = fit_points(matches, as_labelled(matches, starts, symmetries), widths)
    edge_maps = np.ascontiguousarray(maps[:, MASK : OUTLINE_LOG_ERROR + 1].transpose(0, 2, 3, 1))
    for index in range(_OUTLINE_STEPS):
        if index < 2:  # after that, the pose moves less than the table's spacing
            points, normals = outlines.seen_at(objects, P)
        normal, distance, mask = _outline_constraints(edge_maps, focals, P, points, normals)
        P, information = step(P, matches.normal(P[:, None], _WIDTH)[:, 0] + normal)
    residuals = np.sort(matches.squared_residuals(P[:, None])[:, 0])
    return Fit(
        P,
        information,
        xyz_cost=matches.cost(P[:, None])[:, 0],
        xyz_error=np.sqrt(residuals[:, _PIXELS // 2]),
        outline_error=np.abs(distance).mean(1),
        visible=(mask > -2).mean(1),
        area=(maps[:, MASK] > 0).mean((1, 2)),
    )


def _outline_constraints(
    edge_maps: Array, focals: Array, P: Array, points: Array, normals: Array
) -> tuple[Array, Array, Array]:
    """The normal matrix that moves the model's outline onto the map's, and what was read there."""
    seen = transform(P, points)
    depth, focals = np.maximum(seen[..., 2], 0.1), focals[:, None]
    rays = seen[..., :2] / depth[..., None]
    at = ((rays * focals[..., None] + 1) * (MAP_SIDE / 2) - 0.5).astype(np.float32)
    outside = (-10.0, -OUTLINE_REACH_PX, 3.0)
    read = [
        cv2.remap(image, where[None], None, cv2.INTER_LINEAR, borderValue=outside)  # type: ignore[call-overload]
        for image, where in zip(edge_maps, at, strict=True)
    ]
    mask, distance, log_error = np.concatenate(read).transpose(2, 0, 1)
    pixel = 2 / CROP_SIDE / focals  # as an angle
    planes = normals @ P[:, :, :3].swapaxes(1, 2)
    planes[..., 2] = -(planes[..., :2] * rays).sum(-1) - distance * pixel
    variance = np.exp(2 * log_error) + _OUTLINE_FLOOR_PX**2
    weights = (np.abs(distance) < OUTLINE_REACH_PX - 1) / (variance + (distance / _WIDTH) ** 2)
    weights = weights * _OUTLINE_WEIGHT / (pixel * depth) ** 2
    return normal_matrix(constraint_rows(planes, points), weights), distance, mask
