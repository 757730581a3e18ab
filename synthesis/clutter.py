"""Procedural solids: the clutter around the objects, and the shapes that base weights learn on."""

from dataclasses import replace

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.parts import Mesh
from fs6d_edge.meshes.loading import join_meshes
from fs6d_edge.synthesis.randomness import random_colour

_MACHINED_SHARE = 0.4
# Real things have knobs, rods and labels, which a network could otherwise take for a part's own.
_FITTED_SHARE = 0.5
_ROD_SHARE_OF_FITTINGS = 0.4
_ROD_SCALE = (0.12, 0.12, 1.5)
# Shares of the pieces.
_RING_SHARE = 0.1
_RING_SHARE_IF_MACHINED = 0.45
_PAINTED_SHARE = 0.3
# Lines of a superquadric's grid.
_LATITUDES = 13
_LONGITUDES = 21
# Each kind of ring has a vertex at each of its corners. With 24 sides, it is round.
_RING_SEGMENTS = 24
_RING_SIDES = (3, 4, 4, 6, 24)


def random_solid(rng: np.random.Generator, texture: Array | None = None) -> Mesh:
    """A few pieces stuck together: boxes, cans, rods, plates with holes and rounded toys."""
    machined = rng.random() < _MACHINED_SHARE
    pieces = [_piece(rng, machined) for _ in range(rng.integers(1, 7))]
    if rng.random() < _FITTED_SHARE:
        pieces += [_fitting(rng, machined, pieces) for _ in range(rng.integers(2, 9))]
    mesh = _in_unit_frame(join_meshes(pieces))
    if texture is None:
        return mesh
    uv = mesh.vertices @ rng.normal(size=(3, 2)) * rng.uniform(0.15, 0.6)
    return replace(
        mesh,
        uv=uv.astype(np.float32),
        face_texture=np.zeros_like(mesh.face_texture),
        textures=texture[None],
    )


def _in_unit_frame(mesh: Mesh) -> Mesh:
    centred = mesh.vertices - (mesh.vertices.min(0) + mesh.vertices.max(0)) / 2
    radius = np.linalg.norm(centred, axis=1).max()
    return replace(mesh, vertices=centred / radius / 2)


def _piece(rng: np.random.Generator, machined: bool) -> Mesh:
    """The pieces of a machined solid are square to each other."""
    ring_share = _RING_SHARE_IF_MACHINED if machined else _RING_SHARE
    grid = _ring(rng) if rng.random() < ring_share else _superquadric(rng)
    if machined:
        turn = rng.permutation(np.eye(3))
    else:
        turn, _ = np.linalg.qr(rng.normal(size=(3, 3)))
    points = grid.reshape(-1, 3) @ turn + rng.normal(0, 0.12, 3)
    rows, columns = grid.shape[:2]
    mesh = Mesh.plain(points, _grid_faces(rows, columns))
    if rng.random() < _PAINTED_SHARE:
        mesh.colours[:] = random_colour(rng) * 255
    return mesh


def _grid_faces(rows: int, columns: int) -> Array:
    """Two triangles for each square of a grid of vertices, which are numbered row by row."""
    top_left = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].ravel()
    top_right = top_left + 1
    bottom_left = top_left + columns
    bottom_right = bottom_left + 1
    upper = np.stack([top_left, top_right, bottom_left], 1)
    lower = np.stack([top_right, bottom_right, bottom_left], 1)
    return np.concatenate([upper, lower])


def _fitting(rng: np.random.Generator, machined: bool, pieces: list[Mesh]) -> Mesh:
    """A small or thin piece of another colour, on the surface of one of `pieces`."""
    piece = _piece(rng, machined)
    scale = np.full(3, rng.uniform(0.15, 0.45))
    if rng.random() < _ROD_SHARE_OF_FITTINGS:
        scale = rng.permutation(_ROD_SCALE)
    host = pieces[rng.integers(len(pieces))]
    anchor = rng.choice(host.vertices)
    vertices = (piece.vertices - piece.vertices.mean(0)) * scale + anchor
    piece.colours[:] = random_colour(rng) * 255
    return replace(piece, vertices=vertices.astype(np.float32))


def _ring(rng: np.random.Generator) -> Array:
    """A tube, nut, washer or plate: a polygon with a round hole, extruded. A grid of points."""
    angles = np.linspace(0, 2 * np.pi, _RING_SEGMENTS + 1)
    half_sector = np.pi / rng.choice(_RING_SIDES)
    outer = np.cos(half_sector) / np.cos(angles % (2 * half_sector) - half_sector)
    inner = np.full_like(angles, outer.min() * rng.uniform(0.2, 0.9))
    size = rng.uniform(0.08, 0.35)
    top = np.full_like(angles, np.exp(rng.uniform(-4, -1.4)))
    # The rows go once round the cross-section, from the lower edge of the hole.
    radii = np.stack([inner, outer, outer, inner, inner]) * size
    heights = np.stack([-top, -top, top, top, -top])
    return np.stack([radii * np.cos(angles), radii * np.sin(angles), heights], -1)


def _superquadric(rng: np.random.Generator) -> Array:
    """A box, a can, an egg or anything between them. A grid of points."""
    latitude, longitude = np.meshgrid(
        np.linspace(-np.pi / 2, np.pi / 2, _LATITUDES),
        np.linspace(-np.pi, np.pi, _LONGITUDES),
        indexing="ij",
    )
    # Near 0 an outline is square, and at 1 it is round.
    side_roundness, top_roundness = np.clip(rng.uniform(-0.2, 1.3, 2), 0.08, 1.1)
    radius = _signed_power(np.cos(latitude), side_roundness)
    x = radius * _signed_power(np.cos(longitude), top_roundness)
    y = radius * _signed_power(np.sin(longitude), top_roundness)
    z = _signed_power(np.sin(latitude), side_roundness)
    return np.stack([x, y, z], -1) * rng.uniform(0.03, 0.3, 3)


def _signed_power(values: Array, exponent: float) -> Array:
    """Rounding keeps cos(pi / 2) at zero, which a small exponent would lift well off it."""
    return np.sign(values) * np.abs(values).round(9) ** exponent
