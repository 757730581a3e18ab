"""What a printed part could be mistaken for: its shape with another print, and its print flat."""

from dataclasses import replace

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import area_vectors
from fs6d_edge.core.parts import Mesh

# The spread of a surface's colours, from 0 to 1. A scan of a plain part varies by less.
_LEAST_CONTRAST = 0.15
COLOUR_SAMPLES = 256
# In diameters: wide enough that a crop shows none of its edges.
_SHEET_SIDE = 4.0
# A box around one face of the print makes that face fill the crop.
_MOST_ENLARGEMENT = 2.5
# A print that is turned by less might pass for the real one.
_LEAST_TURN_RAD = 0.5
_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def surface_colours(mesh: Mesh, rng: np.random.Generator) -> Array:
    """The colours, from 0 to 1, of random points on the surface."""
    faces, weights = mesh.random_points(rng, COLOUR_SAMPLES)
    return mesh.albedo(faces, weights) / 255


def is_printed(mesh: Mesh) -> bool:
    """Whether the part has a texture with marks that tell it from others of its shape."""
    if not len(mesh.textures):
        return False
    colours = surface_colours(mesh, np.random.default_rng(0))
    return bool(colours.std(0).max() > _LEAST_CONTRAST)


def reprinted(mesh: Mesh, rng: np.random.Generator) -> Mesh:
    """The same shape, with its own colours and marks in other places."""
    angle = rng.uniform(_LEAST_TURN_RAD, 2 * np.pi - _LEAST_TURN_RAD)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    uv = mesh.uv @ turn * rng.uniform(1, 2) + rng.random(2)
    return replace(mesh, uv=uv.astype(np.float32))


def flat_print(mesh: Mesh, rng: np.random.Generator, side: float = _SHEET_SIDE) -> Mesh:
    """A sheet in the plane z = 0, with a random point of the print in its middle."""
    faces, weights = mesh.random_points(rng, COLOUR_SAMPLES)
    first_textured = int(np.argmax(mesh.face_texture[faces] >= 0))
    face = faces[first_textured]
    centre_uv = weights[first_textured] @ mesh.uv[mesh.faces[face]]
    corners = _SQUARE * side
    enlargement = rng.uniform(1, _MOST_ENLARGEMENT)
    vertices = np.column_stack([corners, np.zeros(len(corners))])
    sheet = Mesh.plain(vertices, np.array([[0, 1, 2], [0, 2, 3]]))
    return replace(
        sheet,
        uv=(centre_uv + corners * _uv_per_diameter(mesh) / enlargement).astype(np.float32),
        face_texture=np.full(2, mesh.face_texture[face], np.int16),
        textures=mesh.textures,
    )


def _uv_per_diameter(mesh: Mesh) -> Array:
    """How fast u and v each change along the surface: the median over its textured faces."""
    faces = mesh.faces[mesh.face_texture >= 0]
    corners = mesh.vertices[faces].astype(float)
    has_area = np.linalg.norm(area_vectors(corners), axis=1) > 0
    edges = (corners[:, 1:] - corners[:, :1])[has_area]
    uv_edges = (mesh.uv[faces[:, 1:]] - mesh.uv[faces[:, :1]])[has_area]
    gradients = np.linalg.pinv(edges) @ uv_edges
    return np.median(np.linalg.norm(gradients, axis=1), axis=0)
