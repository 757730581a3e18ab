"""Each object's silhouette from every side, as 3D points: what the runtime has for a renderer."""

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import sphere_directions, transform
from fs6d_edge.core.tables import NORMAL_SCALE, OutlineTable


class Outlines:
    def __init__(self, table: OutlineTable) -> None:
        # (objects, views, n, 3) in the unit frame, in order along the silhouette
        self._points = table.points
        self._normals = table.normals
        self._directions = sphere_directions(self._points.shape[1]).T.copy()

    def seen_at(self, objects: Array, P: Array) -> tuple[Array, Array]:
        """(b, n, 3) points and outward normals, in the unit frame, for (b, 3, 4) poses."""
        towards = (P[:, None, :, 3] @ P[:, :, :3])[:, 0]
        views = (towards @ self._directions).argmax(1)
        return self._points[objects, views].astype(np.float64), self._normals[
            objects, views
        ] / NORMAL_SCALE

    def rays(self, objects: Array, P: Array) -> Array:
        """The silhouette's points in the camera's frame."""
        return transform(P, self.seen_at(objects, P)[0])
