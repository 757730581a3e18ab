"""Procedural solids that stand behind and in front of the objects."""

from dataclasses import replace

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.parts import Mesh
from fs6d_edge.synthesis.meshes import join_meshes

_RINGS, _SEGMENTS = 13, 21


def random_solid(rng: np.random.Generator, texture: Array | None) -> Mesh:
    """A few superquadrics stuck together: boxes, cans, rods and rounded toys."""
    pieces = [_superquadric(rng) for _ in range(rng.integers(1, 7))]
    mesh = join_meshes(pieces)
    vertices = mesh.vertices - (mesh.vertices.min(0) + mesh.vertices.max(0)) / 2
    mesh = replace(mesh, vertices=vertices / np.linalg.norm(vertices, axis=1).max() / 2)
    if texture is None:
        return mesh
    uv = (mesh.vertices @ rng.normal(size=(3, 2)) * rng.uniform(0.15, 0.6)).astype(np.float32)
    return replace(
        mesh, uv=uv, face_texture=np.zeros_like(mesh.face_texture), textures=texture[None]
    )


def _superquadric(rng: np.random.Generator) -> Mesh:
    latitude, longitude = np.meshgrid(
        np.linspace(-np.pi / 2, np.pi / 2, _RINGS),
        np.linspace(-np.pi, np.pi, _SEGMENTS),
        indexing="ij",
    )
    e1, e2 = np.clip(rng.uniform(-0.2, 1.3, 2), 0.08, 1.1)
    ring = _signed_power(np.cos(latitude), e1)
    x, y = ring * _signed_power(np.cos(longitude), e2), ring * _signed_power(np.sin(longitude), e2)
    points = np.stack([x, y, _signed_power(np.sin(latitude), e1)], -1).reshape(-1, 3)
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    points = points * rng.uniform(0.03, 0.3, 3) @ turn + rng.normal(0, 0.12, 3)
    i = np.arange(_RINGS * _SEGMENTS).reshape(_RINGS, _SEGMENTS)[:-1, :-1].ravel()
    below = i + _SEGMENTS
    faces = np.concatenate([np.stack([i, i + 1, below], 1), np.stack([i + 1, below + 1, below], 1)])
    mesh = Mesh.plain(points, faces)
    if rng.random() < 0.25:
        mesh.colours[:] = rng.integers(30, 256, 3)
    return mesh


def _signed_power(values: Array, exponent: float) -> Array:
    return np.sign(values) * np.abs(values).round(9) ** exponent
