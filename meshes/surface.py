"""A mesh's visible surface as coloured points, and whether a move lays other points on it."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import area_vectors, rigid, sphere_views, transform, unit
from fs6d_edge.core.parts import Mesh
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.meshes.bank import fitted_camera, silhouette_rim
from fs6d_edge.meshes.rasteriser import Rasteriser

# In diameters. The networks cannot see less than a pixel or two of a crop, and a scan of a round
# can is out of round by over 0.03.
_DRAWN_TOLERANCE, _SCANNED_TOLERANCE = 0.015, 0.04
_LEAST_SCAN_FACES = 2000
_COLOUR_TOLERANCE = 40
# The share of points that may differ: a scan's stray triangles, and the edges of print.
_STRAY_SHAPE, _STRAY_COLOUR = 0.0005, 0.003
_VIEWS, _SIDE, _DISTANCE, _CELLS = 48, 160, 8.0, 200
_SKETCH_POINTS, _CHECKED_POINTS = 3000, 20000
_NEAR_PLANES = 4


class Surface:
    """In the unit frame. Faces that no camera can see are left out."""

    def __init__(self, mesh: Mesh) -> None:
        rasteriser = Rasteriser(mesh)
        seen = [_seen_from(rasteriser, R) for R in sphere_views(_VIEWS)]
        points, normals, colours = (np.concatenate(column) for column in zip(*seen, strict=True))
        # One point a cell, so that their density does not depend on the views.
        cells = np.floor((points + 1) * _CELLS).astype(int) @ (2 * _CELLS + 1) ** np.arange(3)
        kept = np.random.default_rng(0).permutation(np.unique(cells, return_index=True)[1])
        self.points, self.normals, self.colours = points[kept], normals[kept], colours[kept]
        self._tree, self._sketch = KDTree(self.points), KDTree(self.points[:_SKETCH_POINTS])
        self._witnesses = np.arange(min(200, len(kept)))
        self.is_drawn = _is_drawn(mesh)
        self.tolerance = _DRAWN_TOLERANCE if self.is_drawn else _SCANNED_TOLERANCE
        self.centre = self.points.mean(0)
        variances, axes = np.linalg.eigh(np.cov(self.points.T))
        self.spreads, self.axes = np.sqrt(np.abs(variances)), axes * np.linalg.det(axes)

    def rough_gaps(self, source: "Surface", moves: Array) -> Array:
        """How far each of (n, 4, 4) moves leaves `source` from this surface, cheaply."""
        moved = transform(moves, source.points[-48:])
        return np.minimum(self._sketch.query(moved, distance_upper_bound=0.1)[0], 0.1).mean(1)

    def plane_gaps(self, points: Array) -> Array:
        """How far each point is from the planes of the faces nearest to it."""
        nearest = self._tree.query(points, _NEAR_PLANES, eps=0.5)[1]
        offsets = self.points[nearest] - points[:, None]
        return np.abs((offsets * self.normals[nearest]).sum(2)).min(1)

    def align(self, source: "Surface", T: Array) -> Array:
        """A better move from `source` onto this surface, by point-to-plane ICP."""
        for _ in range(6):
            moved = transform(T, source.points[:800])
            nearest = self._tree.query(moved, eps=0.5)[1]
            normals = self.normals[nearest]
            gaps = ((self.points[nearest] - moved) * normals).sum(1)
            J = np.column_stack([np.cross(moved, normals), normals])
            weighted = J.T / (1 + (gaps / self.tolerance) ** 2)
            # Damping holds still the turn about an axis of revolution.
            step = np.linalg.solve(weighted @ J + np.eye(6), weighted @ gaps)
            T = rigid(cv2.Rodrigues(step[:3])[0], step[3:]) @ T
        return T

    def covers(self, source: "Surface", T: Array, in_colour: bool) -> bool:
        """Whether `T` lays all of `source` on this surface."""
        # Points that ruled out one move tend to rule out the next, so they are tried first.
        count = min(len(source.points), _CHECKED_POINTS)
        for chosen in (source._witnesses, np.arange(count)):
            moved = transform(T, source.points[chosen])
            gaps, nearest = self._tree.query(
                moved,
                [1, 2, 3, 5, 8, 12] if in_colour else [1],
                distance_upper_bound=self.tolerance,
            )
            tests = [(np.isinf(gaps[:, 0]), _STRAY_SHAPE)]
            if in_colour:
                change = self.colours.take(nearest, 0, mode="clip") - source.colours[chosen, None]
                tests.append((np.abs(change).max(2).min(1) > _COLOUR_TOLERANCE, _STRAY_COLOUR))
            for differs, allowed in tests:
                if differs.sum() > allowed * count:
                    source._witnesses = np.union1d(source._witnesses[:600], chosen[differs][:200])
                    return False
        return True


def _is_drawn(mesh: Mesh) -> bool:
    """CAD programs cut planes, cylinders and cones into parallel triangles. Scans have none."""
    if len(mesh.faces) < _LEAST_SCAN_FACES:
        return True
    cross = area_vectors(mesh.vertices[mesh.faces].astype(float))
    keys = np.rint(unit(cross) * 1e4).astype(int) @ 30001 ** np.arange(3)
    _, groups, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return np.average(counts[groups] > 1, weights=np.linalg.norm(cross, axis=1)) > 0.25


def _seen_from(rasteriser: Rasteriser, R: Array) -> tuple[Array, Array, Array]:
    K, t = fitted_camera(silhouette_rim(rasteriser, R, _DISTANCE), _SIDE), np.eye(3)[2] * _DISTANCE
    face, weights = rasteriser.visibility(Rigid.from_parts(R, t), K, _SIDE)
    hit, mesh = face >= 0, rasteriser.mesh
    normals = unit(area_vectors(mesh.vertices[mesh.faces[face[hit]]]))
    colours = rasteriser.gbuffer(Rigid.from_parts(R, t), K, _SIDE)[hit][:, :3].astype(np.int16)
    points = rasteriser.surface_points(face[hit], weights[hit])
    return points.astype(float), normals, colours
