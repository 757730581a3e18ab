"""Each object's silhouette from every side, as 3D points: what the runtime has for a renderer."""

from typing import NamedTuple

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import sphere_directions
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.tables import NORMAL_SCALE, OutlineTable


class Silhouettes(NamedTuple):
    """(poses, n, 3) points and outward normals, in the unit frame."""

    points: Array
    normals: Array


class Outlines:
    """Looks up the silhouette that is nearest to a pose's."""

    def __init__(self, table: OutlineTable) -> None:
        self._table = table
        self._directions = sphere_directions(table.points.shape[1]).T.copy()

    def seen_at(self, objects: Array, poses: Rigid) -> Silhouettes:
        """For each of `objects`, in its own one of `poses`."""
        sides = self._nearest_sides(poses)
        points = self._table.points[objects, sides].astype(np.float64)
        return Silhouettes(points, self._table.normals[objects, sides] / NORMAL_SCALE)

    def rays(self, objects: Array, poses: Rigid) -> Array:
        """The silhouettes' points in the camera's frame."""
        points = self._table.points[objects, self._nearest_sides(poses)]
        return poses.apply(points.astype(np.float64))

    def _nearest_sides(self, poses: Rigid) -> Array:
        lines_of_sight = (poses.translation[:, None] @ poses.rotation)[:, 0]
        return (lines_of_sight @ self._directions).argmax(1)
