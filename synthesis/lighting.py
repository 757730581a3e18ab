"""Random lights and finishes. Light is linear; pixel values are its square root."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import pixel_centres
from fs6d_edge.core.geometry import unit

_SPHERE_SIDE = 48
_SHADOW_SIDE = 48


@dataclass(frozen=True)
class Look:
    """All that shading needs besides the G-buffer."""

    recolour: Array  # (3, 4) affine map on albedo
    sphere: Array  # (side, side, 6) diffuse and specular light, by normal
    shadow: Array  # (side, side) share of direct light, across the G-buffer
    ambient: Array  # (3,)
    gains: Array  # direct, specular, ambient occlusion, interreflection, cos and sin of a turn


def smooth_noise(
    rng: np.random.Generator, cells: int | np.integer[Any], side: int, channels: int = 1
) -> Array:
    noise = rng.standard_normal((int(cells), int(cells), channels), np.float32)
    return cv2.resize(noise, (side, side), interpolation=cv2.INTER_CUBIC)


def random_colour(rng: np.random.Generator) -> Array:
    """Greys, muted and vivid colours, in 0..1."""
    grey, colour = rng.uniform(0.04, 1), rng.random(3)
    colour = (colour - colour.min() * rng.random()) / colour.max() * rng.uniform(0.3, 1.2)
    return np.clip(grey + (colour - grey) * np.clip(rng.uniform(-0.5, 2), 0.03, 1), 0.02, 1)


class Lighting:
    def __init__(self, rng: np.random.Generator, count: int) -> None:
        xy = pixel_centres(_SPHERE_SIDE)
        z = -np.sqrt(np.maximum(1 - (xy**2).sum(-1, keepdims=True), 0))
        normals = unit(np.concatenate([xy, z], -1))
        self._matt = [_lit_sphere(rng, normals) for _ in range(count)]
        self._metal = [_mirror_sphere(rng, sphere) for sphere in self._matt[: max(1, count // 4)]]
        self._shadows = [_shadow(rng) for _ in range(count)]
        self._no_shadow = np.ones_like(self._shadows[0])

    def draw(self, rng: np.random.Generator, mean_colour: Array | None) -> Look:
        """Lights, and a finish near the mesh's own colours or, given None, of any kind."""
        if mean_colour is None:
            return self.draw_painted(rng, random_colour(rng), metal=rng.random() < 0.35)
        saturation, flatten = rng.uniform(0.7, 1.35), max(0, rng.uniform(-1.2, 0.6))
        mix = saturation * np.eye(3) + (1 - saturation) / 3 + rng.normal(0, 0.025, (3, 3))
        mix *= rng.uniform(0.93, 1.07, (3, 1))
        # Scans bake in their own exposure, so dark and bright meshes are both pulled to the middle.
        mix *= (0.7 / max(mean_colour.max(), 0.1)) ** rng.uniform(0, 0.7)
        offset = flatten * mix @ mean_colour + rng.uniform(-0.03, 0.07)
        return self._look(rng, np.column_stack([mix * (1 - flatten), offset]), metal=False)

    def draw_painted(self, rng: np.random.Generator, colour: Array, metal: bool = False) -> Look:
        """Lights, and the mesh's albedo tinted by `colour`."""
        if metal:
            colour = np.clip(colour * 0.25 + rng.uniform(0.35, 0.75), 0, 1)
        return self._look(rng, np.column_stack([np.diag(colour), np.zeros(3)]), metal)

    def _look(self, rng: np.random.Generator, recolour: Array, metal: bool) -> Look:
        spheres = self._metal if metal else self._matt
        shadow = self._shadows[rng.integers(len(self._shadows))]
        level, share, turn = (
            np.exp(rng.normal(-0.1, 0.35)),
            rng.uniform(0.25, 0.95),
            rng.uniform(0, 7),
        )
        if metal:
            share = rng.uniform(0.8, 1)
        gains = [
            level * share,
            level * rng.random() ** 2,
            rng.random(),
            level * rng.uniform(0, 0.25),
        ]
        return Look(
            recolour.astype(np.float32),
            spheres[rng.integers(len(spheres))],
            shadow if rng.random() < 0.4 else self._no_shadow,
            (level * (1 - share) * rng.uniform(0.8, 1.2, 3)).astype(np.float32),
            np.array([*gains, np.cos(turn), np.sin(turn)], np.float32),
        )


def _lit_sphere(rng: np.random.Generator, normals: Array) -> Array:
    count = rng.integers(1, 5)
    lights = unit(rng.normal(size=(count, 3)) - [0, 0, 0.8])
    power = rng.dirichlet(np.ones(count))[:, None] * rng.uniform(0.85, 1.15, (count, 3))
    wrap, sharpness = rng.uniform(0, 0.4), np.exp(rng.uniform(1.5, 5.3))
    diffuse = np.maximum((normals @ lights.T + wrap) / (1 + wrap), 0) @ power
    diffuse /= max(np.percentile(diffuse, 85), 0.35)
    glint = np.maximum(normals @ unit(lights - [0, 0, 1]).T, 0) ** sharpness @ power
    sheen = (1 + normals[..., 2:]) ** 3 * np.maximum(smooth_noise(rng, 3, len(normals)), 0)[
        ..., None
    ]
    specular = glint * 0.11 * sharpness**0.45 + sheen * rng.uniform(0, 0.3)
    return np.concatenate([diffuse, specular], -1).astype(np.float32)


def _mirror_sphere(rng: np.random.Generator, matt: Array) -> Array:
    """Bare metal reflects the room where paint would scatter it."""
    room = smooth_noise(rng, rng.integers(3, 14), len(matt))[..., None] * rng.uniform(0.4, 1.3)
    room = room + smooth_noise(rng, 5, len(matt), 3) * 0.12
    return np.concatenate([np.exp(room) * 0.5, matt[..., 3:] * 3], -1).astype(np.float32)


def _shadow(rng: np.random.Generator) -> Array:
    field = smooth_noise(rng, rng.integers(2, 6), _SHADOW_SIDE) * rng.uniform(1, 6) - 1
    return (1 - rng.uniform(0.4, 1) * (0.5 + 0.5 * np.tanh(field))).astype(np.float32)
