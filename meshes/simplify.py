"""Thinning a mesh that is far finer than any picture of it."""

from dataclasses import replace

import numpy as np

from fs6d_edge.core.parts import Mesh
from fs6d_edge.meshes.grid import unit_frame_cells

_MOST_FACES = 150_000
_CELLS = 220  # across a diameter, which is about 100 pixels of a crop


def simplified(mesh: Mesh) -> Mesh:
    """The vertices in each cell of a grid move to their mean, and faces that collapse go."""
    if len(mesh.faces) <= _MOST_FACES:
        return mesh
    cells = unit_frame_cells(mesh.vertices, _CELLS)
    _, cell_of_vertex, counts = np.unique(cells, return_inverse=True, return_counts=True)
    sums = np.stack([np.bincount(cell_of_vertex, axis) for axis in mesh.vertices.T], 1)
    means = sums / counts[:, None]
    corner_cells = cell_of_vertex[mesh.faces]
    kept = (corner_cells != np.roll(corner_cells, 1, axis=1)).all(1)
    # Each corner keeps its own colour and texture coordinates.
    used, faces = np.unique(mesh.faces[kept], return_inverse=True)
    return replace(
        mesh,
        vertices=means[cell_of_vertex[used]].astype(np.float32),
        faces=faces.reshape(-1, 3).astype(np.int32),
        colours=mesh.colours[used],
        uv=mesh.uv[used],
        face_texture=mesh.face_texture[kept],
    )
