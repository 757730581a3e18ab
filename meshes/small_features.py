"""Features too small for the symmetry search, such as a shallow keyway, that break what it found.

The search forgives gaps that the networks can hardly see. A drawn mesh is exact but for the facets
that stand for its curves, so any wider gap between look-alikes was put there by its designer.
"""

import math
from dataclasses import dataclass

import numpy as np
import trimesh

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.parts import Mesh
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.symmetry import Symmetry
from fs6d_edge.meshes.surface import Surface

# In diameters. An axis is not found much more exactly than this.
_LEAST_GAP = 0.0025
# Facets of one curve meet at no more than this angle, and are about equally wide.
_MOST_BEND = math.radians(37)
_MOST_WIDTH_RATIO = 1.5
_LEAST_BEND = math.radians(0.1)
# Facets that bend at every edge, as on a dome or a noisy surface, stray further than a cylinder's.
_DOME_FACTOR = 4.0
_FACET_MARGIN = 1.3
# In radians. No pattern of holes or teeth survives both.
_SPIN_TURNS = (2.4, 1.13)
# For each move, so many of the points that seem furthest off are measured exactly.
_SUSPECTS = 30


@dataclass(frozen=True)
class Feature:
    """The symmetry takes `point`, on the surface, to `image`, which is `gap` off it. Unit frame."""

    point: Array
    image: Array
    gap: float


def breaking_feature(mesh: Mesh, surface: Surface, symmetry: Symmetry) -> Feature | None:
    """The place where look-alikes differ most, if by more than the facets explain.

    A scan has none, because its noise is as large as such features.
    """
    moves = _generators(symmetry)
    if not moves or not surface.is_drawn:
        return None
    allowed = max(_LEAST_GAP, _FACET_MARGIN * _facet_error(mesh))
    triangles = mesh.vertices[mesh.faces].astype(float)
    features = []
    for move in moves:
        images = surface.align(surface, move).apply(surface.points)
        rough_gaps = surface.plane_gaps(images)
        for index in np.argsort(-rough_gaps)[:_SUSPECTS]:
            if rough_gaps[index] > allowed:
                gap = _distance(triangles, images[index], surface.tolerance)
                features.append(Feature(surface.points[index], images[index], gap))
    real = [feature for feature in features if feature.gap > allowed]
    return max(real, key=lambda feature: feature.gap, default=None)


def _generators(symmetry: Symmetry) -> list[Rigid]:
    """A few moves whose products are the whole symmetry.

    The search lists its own generators straight after the identity, and a flip last.
    """
    moves = list(symmetry.discrete[1:])
    if len(moves) > 3:
        moves = [moves[0], moves[1], moves[-1]]
    if symmetry.spin:
        moves += [symmetry.spin.turn(angle) for angle in _SPIN_TURNS]
    return [Rigid.from_matrix(move) for move in moves]


def _facet_error(mesh: Mesh) -> float:
    """How far the facets lie from the curves that they stand for, at most."""
    joined = trimesh.Trimesh(mesh.vertices, mesh.faces)
    ends = joined.vertices[joined.face_adjacency_edges]
    lengths = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
    widths = 2 * joined.area_faces[joined.face_adjacency] / lengths[:, None]
    narrower = widths.min(1)
    # Faces may be wound either way.
    bends = np.minimum(joined.face_adjacency_angles, math.pi - joined.face_adjacency_angles)
    on_curve = (bends < _MOST_BEND) & (widths.max(1) < _MOST_WIDTH_RATIO * narrower)
    # An arc rises this far above a chord, given the angle between one chord and the next.
    sagittas = narrower * bends / 8
    is_bent = (bends > _LEAST_BEND) & (bends < _MOST_BEND)
    bent_edges = np.bincount(joined.face_adjacency[is_bent].ravel(), minlength=len(joined.faces))
    on_dome = (bent_edges[joined.face_adjacency] == 3).all(1)
    sagittas[on_dome] *= _DOME_FACTOR
    return float(sagittas[on_curve].max(initial=0))


def _distance(triangles: Array, point: Array, reach: float) -> float:
    """The exact distance from `point` to the nearest triangle, or `reach` if that is less."""
    within = (triangles.min(1) < point + reach) & (triangles.max(1) > point - reach)
    near = triangles[within.all(1)]
    if not len(near):
        return reach
    closest = trimesh.triangles.closest_point(near, np.tile(point, (len(near), 1)))
    return float(np.fmin.reduce(np.linalg.norm(closest - point, axis=1), initial=reach))
