"""Fitting poses to the translation branch's maps. No RANSAC and no renderer.

The xyz map finds the pose from a rough start. Its errors are smooth, so they do not average out,
and depth is left about a percent off; the outline map, which is right to a fraction of a pixel,
then fixes the scale. Everything here is in the crop's frame, in diameters, batched over crops.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import CROP_SIDE, MAP_SIDE, OUTLINE_REACH_PX
from fs6d_edge.core.graphs import MASK, OUTLINE_LOG_ERROR
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.runtime.evidence import FitEvidence
from fs6d_edge.runtime.matches import FINAL_WIDTH, PIXELS, Matches, Widths, as_labelled, fit_points
from fs6d_edge.runtime.outlines import Outlines, Silhouettes
from fs6d_edge.runtime.solver import DEPTH_SHIFT, TURN, constraint_rows, normal_matrix, step

# Wide at first, so that a start tens of degrees off is pulled in, and then narrow, so that
# outliers are not.
FROM_RETRIEVAL = (25.0, 12.0, 6.0, 3.5, 2.5)
FROM_LAST_FRAME = (20.0, 6.0)
FROM_POSE = (3.5,)

_OUTLINE_STEPS = 3
# After so many steps, the pose moves less than the spacing of the silhouettes' table.
_LOOK_UP_STEPS = 2
_OUTLINE_WEIGHT = 25.0
# A real part differs from its mesh, so no edge is as sure as the map believes.
_OUTLINE_FLOOR_PX = 0.5
# A point of the outline borders visible pixels if the mask's logit there is over this.
_BORDERING_LOGIT = -2
# The mask's logit, the distance to the outline and the log of its error, beyond the crop.
_BEYOND_THE_CROP = (-10.0, -OUTLINE_REACH_PX, 3.0)
_LEAST_DEPTH = 0.1


class Fit(NamedTuple):
    """Each crop's pose, and the evidence for it."""

    poses: Rigid
    evidence: list[FitEvidence]


class _Edges(NamedTuple):
    """The maps, read along the model's outline."""

    normal: Array  # the normal matrices that move that outline onto the map's
    distances_px: Array
    mask_logits: Array


def refine(
    maps: Array,
    focals: Array,
    objects: Array,
    starts: Rigid,
    outlines: Outlines,
    widths: Widths,
    symmetries: Sequence[Array] = (),
) -> Fit:
    """`starts` are each crop's hypotheses, and `symmetries` holds each crop's (s, 4, 4) table."""
    matches = Matches.from_maps(maps, focals)
    poses = fit_points(matches, as_labelled(matches, starts, symmetries), widths)
    edge_maps = np.ascontiguousarray(maps[:, MASK : OUTLINE_LOG_ERROR + 1].transpose(0, 2, 3, 1))
    for count in range(_OUTLINE_STEPS):
        if count < _LOOK_UP_STEPS:
            silhouettes = outlines.seen_at(objects, poses)
        edges = _read_edges(edge_maps, focals, poses, silhouettes)
        normal = matches.normal(poses[:, None], FINAL_WIDTH)[:, 0] + edges.normal
        poses, information = step(poses, normal)
    return Fit(poses, _evidence(maps, matches, edges, poses, information))


def _read_edges(edge_maps: Array, focals: Array, poses: Rigid, silhouettes: Silhouettes) -> _Edges:
    points = poses.apply(silhouettes.points)
    depths = np.maximum(points[..., 2], _LEAST_DEPTH)
    rays = points[..., :2] / depths[..., None]
    map_pixels = ((rays * focals[:, None, None] + 1) * (MAP_SIDE / 2) - 0.5).astype(np.float32)
    readings = [
        cv2.remap(image, pixels[None], None, cv2.INTER_LINEAR, borderValue=_BEYOND_THE_CROP)  # type: ignore[call-overload]
        for image, pixels in zip(edge_maps, map_pixels, strict=True)
    ]
    mask_logits, distances_px, log_errors = np.concatenate(readings).transpose(2, 0, 1)

    pixel_angle = 2 / CROP_SIDE / focals[:, None]
    planes = silhouettes.normals @ poses.rotation.swapaxes(1, 2)
    planes[..., 2] = -(planes[..., :2] * rays).sum(-1) - distances_px * pixel_angle
    variances = np.exp(2 * log_errors) + _OUTLINE_FLOOR_PX**2
    is_in_reach = np.abs(distances_px) < OUTLINE_REACH_PX - 1
    weights = is_in_reach / (variances + (distances_px / FINAL_WIDTH) ** 2)
    weights = weights * _OUTLINE_WEIGHT / (pixel_angle * depths) ** 2
    normal = normal_matrix(constraint_rows(planes, silhouettes.points), weights)
    return _Edges(normal, distances_px, mask_logits)


def _evidence(
    maps: Array, matches: Matches, edges: _Edges, poses: Rigid, information: Array
) -> list[FitEvidence]:
    variances = np.linalg.inv(information).diagonal(axis1=1, axis2=2)
    residuals = np.sort(matches.squared_residuals(poses[:, None])[:, 0])
    columns = {
        "distance": poses.translation[:, 2],
        "xyz_cost": matches.cost(poses[:, None])[:, 0],
        "xyz_error": np.sqrt(residuals[:, PIXELS // 2]),
        "outline_error": np.abs(edges.distances_px).mean(1),
        "visible": (edges.mask_logits > _BORDERING_LOGIT).mean(1),
        "area": (maps[:, MASK] > 0).mean((1, 2)),
        "turn_variance": variances[:, TURN].sum(1),
        "depth_variance": variances[:, DEPTH_SHIFT],
    }
    rows = np.transpose([columns[name] for name in FitEvidence._fields])
    return [FitEvidence(*row) for row in rows.tolist()]
