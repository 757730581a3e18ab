"""A mesh's visible surface as coloured points, and whether a move lays other points on it."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import area_vectors, sphere_views, unit
from fs6d_edge.core.parts import Mesh
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.meshes.bank import render_view
from fs6d_edge.meshes.grid import cell_numbers, first_in_each, unit_frame_cells
from fs6d_edge.meshes.rasteriser import RGB, Rasteriser

# In diameters. The networks cannot see less than a pixel or two of a crop, and a scan of a round
# can is out of round by over 0.03.
_DRAWN_TOLERANCE = 0.015
_SCANNED_TOLERANCE = 0.04
_COLOUR_TOLERANCE = 40  # of 255, in any channel
# The share of points that may differ: a scan's stray triangles, and the edges of print.
_STRAY_SHAPE = 0.0005
_STRAY_COLOUR = 0.003

# A scan has at least so many faces, and at most this share of its area is parallel to another face.
_LEAST_SCAN_FACES = 2000
_MOST_PARALLEL_SHARE = 0.25
# Normals count as parallel if they round to the same one of so many steps.
_NORMAL_STEPS = 10_000

# The pictures from which the points are taken, and the grid that thins them.
_VIEWS = 48
_SIDE = 160
_DISTANCE = 8.0
_CELLS = 200

# A rough gap is from a few points to a sketch of the surface, and is cut off at _ROUGH_REACH.
_ROUGH_POINTS = 48
_SKETCH_POINTS = 3000
_ROUGH_REACH = 0.1
_ALIGNED_POINTS = 800
_ALIGNING_STEPS = 6
_CHECKED_POINTS = 20000
_NEAR_PLANES = 4
# Where planes are wanted, a neighbour this share further off than the nearest will do.
_SEARCH_SLACK = 0.5
# A point's colour may match that of its nearest neighbour, its second nearest, and so on.
_COLOUR_NEIGHBOURS = (1, 2, 3, 5, 8, 12)
_NEW_WITNESSES = 200
_KEPT_WITNESSES = 600


class Surface:
    """In the unit frame. Faces that no camera can see are left out.

    The points are in a random order, so that any run of them is a sample of the whole.
    """

    def __init__(self, mesh: Mesh) -> None:
        self.points, self.normals, self.colours = _visible_points(mesh)
        self._tree = KDTree(self.points)
        self._sketch = KDTree(self.points[:_SKETCH_POINTS])
        # Points that ruled out one move tend to rule out the next, so they are tried first.
        self._witnesses = np.arange(min(_NEW_WITNESSES, len(self.points)))
        self.is_drawn = _is_drawn(mesh)
        self.tolerance = _DRAWN_TOLERANCE if self.is_drawn else _SCANNED_TOLERANCE
        self.centre = self.points.mean(0)
        variances, axes = np.linalg.eigh(np.cov(self.points.T))
        # The principal axes are the columns of a rotation, from the least spread to the most.
        self.axes = axes * np.linalg.det(axes)
        self.spreads = np.sqrt(np.abs(variances))

    def rough_gaps(self, source: "Surface", moves: Rigid) -> Array:
        """How far each of an array of moves leaves `source` from this surface, cheaply."""
        moved = moves.apply(source.points[-_ROUGH_POINTS:])
        gaps, _ = self._sketch.query(moved, distance_upper_bound=_ROUGH_REACH)
        return np.minimum(gaps, _ROUGH_REACH).mean(1)

    def plane_gaps(self, points: Array) -> Array:
        """How far each point is from the planes of the faces nearest to it."""
        _, nearest = self._tree.query(points, _NEAR_PLANES, eps=_SEARCH_SLACK)
        offsets = self.points[nearest] - points[:, None]
        return np.abs((offsets * self.normals[nearest]).sum(2)).min(1)

    def align(self, source: "Surface", move: Rigid) -> Rigid:
        """A better move from `source` onto this surface, by point-to-plane ICP."""
        for _ in range(_ALIGNING_STEPS):
            move = self._correction(move.apply(source.points[:_ALIGNED_POINTS])) @ move
        return move

    def covers(self, source: "Surface", move: Rigid, in_colour: bool) -> bool:
        """Whether `move` lays all of `source` on this surface."""
        count = min(len(source.points), _CHECKED_POINTS)
        ranks = _COLOUR_NEIGHBOURS if in_colour else (1,)
        for chosen in (source._witnesses, np.arange(count)):
            moved = move.apply(source.points[chosen])
            gaps, nearest = self._tree.query(moved, ranks, distance_upper_bound=self.tolerance)
            is_off = np.isinf(gaps[:, 0])
            if is_off.sum() > _STRAY_SHAPE * count:
                source._add_witnesses(chosen[is_off])
                return False
            if in_colour:
                differs = self._differs_in_colour(source.colours[chosen], nearest)
                if differs.sum() > _STRAY_COLOUR * count:
                    source._add_witnesses(chosen[differs])
                    return False
        return True

    def _correction(self, points: Array) -> Rigid:
        """One Gauss-Newton step that brings `points` nearer to this surface."""
        _, nearest = self._tree.query(points, eps=_SEARCH_SLACK)
        normals = self.normals[nearest]
        gaps = ((self.points[nearest] - points) * normals).sum(1)
        jacobian = np.column_stack([np.cross(points, normals), normals])
        weighted = jacobian.T / (1 + (gaps / self.tolerance) ** 2)
        # Damping holds still the turn about an axis of revolution.
        damping = np.eye(6)
        step = np.linalg.solve(weighted @ jacobian + damping, weighted @ gaps)
        turn, shift = step.reshape(2, 3)
        rotation, _ = cv2.Rodrigues(turn)
        return Rigid.from_parts(rotation, shift)

    def _differs_in_colour(self, colours: Array, neighbours: Array) -> Array:
        """For each colour, whether it is unlike all of its row of `neighbours`."""
        # The tree gives an index past the end for a neighbour that is out of reach.
        change = self.colours.take(neighbours, 0, mode="clip") - colours[:, None]
        return np.abs(change).max(2).min(1) > _COLOUR_TOLERANCE

    def _add_witnesses(self, indices: Array) -> None:
        self._witnesses = np.union1d(self._witnesses[:_KEPT_WITNESSES], indices[:_NEW_WITNESSES])


def _is_drawn(mesh: Mesh) -> bool:
    """CAD programs cut planes, cylinders and cones into parallel triangles. Scans have none."""
    if len(mesh.faces) < _LEAST_SCAN_FACES:
        return True
    areas = area_vectors(mesh.vertices[mesh.faces].astype(float))
    directions = cell_numbers(np.rint(unit(areas) * _NORMAL_STEPS), 2 * _NORMAL_STEPS + 1)
    _, groups, counts = np.unique(directions, return_inverse=True, return_counts=True)
    has_parallel = counts[groups] > 1
    return np.average(has_parallel, weights=np.linalg.norm(areas, axis=1)) > _MOST_PARALLEL_SHARE


def _visible_points(mesh: Mesh) -> tuple[Array, Array, Array]:
    """Points seen from all round, with their normals and colours, shuffled."""
    rasteriser = Rasteriser(mesh)
    seen = [_seen_from(rasteriser, rotation) for rotation in sphere_views(_VIEWS)]
    points, normals, colours = (np.concatenate(column) for column in zip(*seen, strict=True))
    # One point a cell, so that their density does not depend on the views.
    kept = first_in_each(unit_frame_cells(points, _CELLS))
    kept = np.random.default_rng(0).permutation(kept)
    return points[kept], normals[kept], colours[kept]


def _seen_from(rasteriser: Rasteriser, rotation: Array) -> tuple[Array, Array, Array]:
    mesh = rasteriser.mesh
    view = render_view(rasteriser, rotation, _DISTANCE, _SIDE)
    faces, weights = rasteriser.visibility(view.pose, view.K, _SIDE)
    is_hit = faces >= 0
    points = rasteriser.surface_points(faces[is_hit], weights[is_hit])
    normals = unit(area_vectors(mesh.vertices[mesh.faces[faces[is_hit]]]))
    colours = view.gbuffer[is_hit][:, RGB]
    return points.astype(float), normals, colours.astype(np.int16)
