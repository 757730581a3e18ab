"""Thinning a mesh that is far finer than any picture of it."""

from dataclasses import replace

import numpy as np

from fs6d_edge.core.parts import Mesh

_MOST_FACES = 150_000
_CELLS = 220  # across a diameter, which is about 100 pixels of a crop


def simplified(mesh: Mesh) -> Mesh:
    """The vertices in each cell of a grid move to their mean, and faces that collapse go."""
    if len(mesh.faces) <= _MOST_FACES:
        return mesh
    cells = np.floor((mesh.vertices + 1) * _CELLS).astype(np.int64) @ (2 * _CELLS) ** np.arange(3)
    _, cell, counts = np.unique(cells, return_inverse=True, return_counts=True)
    means = np.stack([np.bincount(cell, axis) / counts for axis in mesh.vertices.T], 1)
    corners = cell[mesh.faces]
    kept = (corners != np.roll(corners, 1, 1)).all(1)
    # Each corner keeps its own colour and texture coordinates.
    used, faces = np.unique(mesh.faces[kept], return_inverse=True)
    return replace(
        mesh,
        vertices=means[cell[used]].astype(np.float32),
        faces=faces.reshape(-1, 3).astype(np.int32),
        colours=mesh.colours[used],
        uv=mesh.uv[used],
        face_texture=mesh.face_texture[kept],
    )
