"""Procedural solids: the clutter around the objects, and the shapes that base weights learn on."""

from dataclasses import replace

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.parts import Mesh
from fs6d_edge.meshes.loading import join_meshes
from fs6d_edge.synthesis.lighting import random_colour

_RINGS = 13
_SEGMENTS = 21
# Real things have knobs, rods and labels, which a network could otherwise take for a part's own.
_FITTED_SHARE = 0.5


def random_solid(rng: np.random.Generator, texture: Array | None = None) -> Mesh:
    """A few pieces stuck together: boxes, cans, rods, plates with holes and rounded toys."""
    machined = rng.random() < 0.4
    pieces = [_piece(rng, machined) for _ in range(rng.integers(1, 7))]
    if rng.random() < _FITTED_SHARE:
        pieces += [_fitting(rng, machined, pieces) for _ in range(rng.integers(2, 9))]
    mesh = join_meshes(pieces)
    vertices = mesh.vertices - (mesh.vertices.min(0) + mesh.vertices.max(0)) / 2
    mesh = replace(mesh, vertices=vertices / np.linalg.norm(vertices, axis=1).max() / 2)
    if texture is None:
        return mesh
    uv = (mesh.vertices @ rng.normal(size=(3, 2)) * rng.uniform(0.15, 0.6)).astype(np.float32)
    return replace(
        mesh, uv=uv, face_texture=np.zeros_like(mesh.face_texture), textures=texture[None]
    )


def _piece(rng: np.random.Generator, machined: bool) -> Mesh:
    """The pieces of a machined solid are square to each other."""
    grid = _ring(rng) if rng.random() < (0.45 if machined else 0.1) else _superquadric(rng)
    turn = rng.permutation(np.eye(3)) if machined else np.linalg.qr(rng.normal(size=(3, 3)))[0]
    points = grid.reshape(-1, 3) @ turn + rng.normal(0, 0.12, 3)
    i = np.arange(len(points)).reshape(grid.shape[:2])[:-1, :-1].ravel()
    below = i + grid.shape[1]
    faces = np.concatenate([np.stack([i, i + 1, below], 1), np.stack([i + 1, below + 1, below], 1)])
    mesh = Mesh.plain(points, faces)
    if rng.random() < 0.3:
        mesh.colours[:] = random_colour(rng) * 255
    return mesh


def _fitting(rng: np.random.Generator, machined: bool, pieces: list[Mesh]) -> Mesh:
    """A small or thin piece of another colour, on the surface of one of `pieces`."""
    piece = _piece(rng, machined)
    scale = np.full(3, rng.uniform(0.15, 0.45))
    if rng.random() < 0.4:
        scale = rng.permutation([0.12, 0.12, 1.5])
    anchor = rng.choice(pieces[rng.integers(len(pieces))].vertices)
    vertices = (piece.vertices - piece.vertices.mean(0)) * scale + anchor
    piece.colours[:] = random_colour(rng) * 255
    return replace(piece, vertices=vertices.astype(np.float32))


def _ring(rng: np.random.Generator) -> Array:
    """A tube, nut, washer or plate: a polygon with a round hole, extruded."""
    angle, sides = np.linspace(0, 2 * np.pi, 25), rng.choice([3, 4, 4, 6, 24])
    outer = np.cos(np.pi / sides) / np.cos(angle % (2 * np.pi / sides) - np.pi / sides)
    inner = np.full(25, outer.min() * rng.uniform(0.2, 0.9))
    radii = np.stack([inner, outer, outer, inner, inner]) * rng.uniform(0.08, 0.35)
    height = np.array([[-1], [-1], [1], [1], [-1]]) * np.full(25, np.exp(rng.uniform(-4, -1.4)))
    return np.stack([radii * np.cos(angle), radii * np.sin(angle), height], -1)


def _superquadric(rng: np.random.Generator) -> Array:
    latitude, longitude = np.meshgrid(
        np.linspace(-np.pi / 2, np.pi / 2, _RINGS),
        np.linspace(-np.pi, np.pi, _SEGMENTS),
        indexing="ij",
    )
    e1, e2 = np.clip(rng.uniform(-0.2, 1.3, 2), 0.08, 1.1)
    ring = _signed_power(np.cos(latitude), e1)
    x, y = ring * _signed_power(np.cos(longitude), e2), ring * _signed_power(np.sin(longitude), e2)
    return np.stack([x, y, _signed_power(np.sin(latitude), e1)], -1) * rng.uniform(0.03, 0.3, 3)


def _signed_power(values: Array, exponent: float) -> Array:
    return np.sign(values) * np.abs(values).round(9) ** exponent
