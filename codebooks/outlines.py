"""The table behind runtime.outlines: points on the silhouette from every side."""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import sphere_views, unit
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.tables import NORMAL_SCALE, OutlineTable
from fs6d_edge.core.threads import in_threads
from fs6d_edge.meshes.bank import fitted_camera, silhouette_rim
from fs6d_edge.meshes.rasteriser import Rasteriser
from fs6d_edge.synthesis.subject import Subject

VIEWS = 1500
POINTS = 80
# Of the picture in which a silhouette is traced.
_SIDE_PX = 320
# The outermost covered pixel's centre is on average this far inside the true edge.
_INSET_PX = 0.45
# A loop under this share of the longest is a pinhole in a scan, not an edge that a camera sees.
_LEAST_LOOP_SHARE = 0.04
# An edge's direction is measured this far each way, to smooth over the pixels' steps.
_TANGENT_REACH_PX = 4
# The rasteriser gives each pixel two of its corners' weights, and then this.
_DEPTH = 2


class _Outline(NamedTuple):
    """One silhouette, in the unit frame."""

    points: Array  # (POINTS, 3)
    normals: Array  # (POINTS, 3), outward


def build_outlines(subjects: list[Subject], views: int = VIEWS) -> OutlineTable:
    """Trace each subject's silhouette from so many directions."""
    rotations = sphere_views(views)
    points = []
    normals = []
    for subject in subjects:
        # Perspective goes by the inverse of distance, so this is the middle of the working range.
        distance = float(np.sqrt(np.prod(subject.distances)))
        trace = partial(_trace, Rasteriser(subject.mesh), distance)
        outlines = list(in_threads(trace, rotations))
        points.append([outline.points for outline in outlines])
        normals.append([outline.normals for outline in outlines])
    stored_normals = np.rint(np.array(normals) * NORMAL_SCALE).astype(np.int8)
    return OutlineTable(np.array(points).astype(np.float16), stored_normals)


def _trace(rasteriser: Rasteriser, distance: float, rotation: Array) -> _Outline:
    K = fitted_camera(silhouette_rim(rasteriser, rotation, distance), _SIDE_PX)
    pose = Rigid.from_parts(rotation, np.array([0, 0, distance]))
    faces, weights = rasteriser.visibility(pose, K, _SIDE_PX)
    loops = _edge_loops(faces >= 0)
    if not loops:  # a sheet seen edge-on
        return _Outline(np.zeros((POINTS, 3)), np.zeros((POINTS, 3)))

    edge = np.concatenate(loops)
    tangents = np.concatenate([_tangents(loop) for loop in loops])
    chosen = np.linspace(0, len(edge), POINTS, endpoint=False).astype(int)
    x, y = edge[chosen].T
    along_x, along_y = tangents[chosen].T
    normals = unit(np.stack([-along_y, along_x, np.zeros(POINTS)], 1)) @ rotation
    points = rasteriser.surface_points(faces[y, x], weights[y, x])
    inset = _INSET_PX * weights[y, x, _DEPTH, None] / K[0, 0]
    return _Outline(points + normals * inset, normals)


def _edge_loops(mask: Array) -> list[Array]:
    """The (n, 2) pixels round the mask, and round each of its holes."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    longest = max(map(len, contours), default=0)
    return [loop.reshape(-1, 2) for loop in contours if len(loop) > _LEAST_LOOP_SHARE * longest]


def _tangents(loop: Array) -> Array:
    ahead = np.roll(loop, -_TANGENT_REACH_PX, axis=0)
    behind = np.roll(loop, _TANGENT_REACH_PX, axis=0)
    return ahead - behind
