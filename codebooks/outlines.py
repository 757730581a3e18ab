"""The table behind runtime.outlines: points on the silhouette from every side."""

from functools import partial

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

VIEWS, POINTS = 1500, 80
_SIDE = 320
# The outermost covered pixel's centre is on average this far inside the true edge.
_INSET_PX = 0.45


def build_outlines(subjects: list[Subject], views: int = VIEWS) -> OutlineTable:
    rotations, tables = sphere_views(views), []
    for subject in subjects:
        # Perspective goes by the inverse of distance, so this is the middle of the working range.
        rasteriser, distance = Rasteriser(subject.mesh), float(np.sqrt(np.prod(subject.distances)))
        tables.append(list(in_threads(partial(_trace, rasteriser, distance), rotations)))
    points, normals = np.moveaxis(np.array(tables), 2, 0)
    return OutlineTable(points.astype(np.float16), np.rint(normals * NORMAL_SCALE).astype(np.int8))


def _trace(rasteriser: Rasteriser, distance: float, R: Array) -> tuple[Array, Array]:
    K = fitted_camera(silhouette_rim(rasteriser, R, distance), _SIDE)
    t = np.array([0, 0, distance])
    face, weights = rasteriser.visibility(Rigid.from_parts(R, t), K, _SIDE)
    mask = (face >= 0).view(np.uint8)
    loops = [c[:, 0] for c in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]]
    if not loops:  # a sheet seen edge-on
        return np.zeros((POINTS, 3)), np.zeros((POINTS, 3))
    # Pinholes in a scan are not edges that a camera sees.
    loops = [loop for loop in loops if len(loop) > 0.04 * max(map(len, loops))]
    edge = np.concatenate(loops)
    along = np.concatenate([np.roll(loop, -4, 0) - np.roll(loop, 4, 0) for loop in loops])
    chosen = np.linspace(0, len(edge), POINTS, endpoint=False).astype(int)
    (x, y), (dx, dy) = edge[chosen].T, along[chosen].T
    normals = unit(np.stack([-dy, dx, np.zeros(POINTS)], 1)) @ R
    points = rasteriser.surface_points(face[y, x], weights[y, x])
    return points + normals * (_INSET_PX * weights[y, x, 2:] / K[0, 0]), normals
