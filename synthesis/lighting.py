"""Random lights and finishes. Light is linear; pixel values are its square root.

Lamps are kept as the picture of a sphere that they light, in which shading looks up each normal.
"""

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import pixel_centres
from fs6d_edge.core.geometry import unit
from fs6d_edge.synthesis.looks import SPECULAR, Look
from fs6d_edge.synthesis.randomness import random_colour, smooth_noise

_SPHERE_SIDE = 48
_SHADOW_SIDE = 48
_MATT_SPHERES_A_METAL_ONE = 4
# Of the looks of a part that has no colours of its own.
_METAL_SHARE = 0.35
# Of all looks: those with the shadow of something out of sight.
_SHADOWED_SHARE = 0.4
# Scans bake in their own exposure, so dark and bright meshes are both pulled towards this.
_MIDDLE_BRIGHTNESS = 0.7
_TO_CAMERA = np.array([0.0, 0.0, -1.0])


class Lighting:
    """A pool of `count` sets of lamps and as many shadows, from which looks are drawn."""

    def __init__(self, rng: np.random.Generator, count: int) -> None:
        normals = _sphere_normals()
        metal_count = max(1, count // _MATT_SPHERES_A_METAL_ONE)
        self._matt = [_lit_sphere(rng, normals) for _ in range(count)]
        self._metal = [_mirror_sphere(rng, sphere) for sphere in self._matt[:metal_count]]
        self._shadows = [_shadow(rng) for _ in range(count)]
        self._no_shadow = np.ones_like(self._shadows[0])

    def draw(self, rng: np.random.Generator, mean_colour: Array | None) -> Look:
        """Lights, and a finish near the mesh's own colours or, given None, of any kind."""
        if mean_colour is None:
            return self.draw_painted(rng, random_colour(rng), metal=rng.random() < _METAL_SHARE)
        return self._look(rng, _near_own_colours(rng, mean_colour), metal=False)

    def draw_painted(self, rng: np.random.Generator, colour: Array, metal: bool = False) -> Look:
        """Lights, and the mesh's albedo tinted by `colour`."""
        if metal:
            grey = rng.uniform(0.35, 0.75)
            colour = np.clip(colour * 0.25 + grey, 0, 1)
        return self._look(rng, np.column_stack([np.diag(colour), np.zeros(3)]), metal)

    def _look(self, rng: np.random.Generator, recolour: Array, metal: bool) -> Look:
        shadow = self._shadows[rng.integers(len(self._shadows))]
        level = np.exp(rng.normal(-0.1, 0.35))
        direct_share = rng.uniform(0.25, 0.95)
        turn_rad = rng.uniform(0, 7)
        if metal:
            direct_share = rng.uniform(0.8, 1)
        gloss = rng.random() ** 2
        occlusion = rng.random()
        bounce = rng.uniform(0, 0.25)
        spheres = self._metal if metal else self._matt
        sphere = spheres[rng.integers(len(spheres))]
        is_shadowed = rng.random() < _SHADOWED_SHARE
        ambient_tint = rng.uniform(0.8, 1.2, 3)
        return Look(
            recolour=recolour.astype(np.float32),
            sphere=sphere,
            shadow=shadow if is_shadowed else self._no_shadow,
            ambient=(level * (1 - direct_share) * ambient_tint).astype(np.float32),
            diffuse_gain=np.float32(level * direct_share),
            specular_gain=np.float32(level * gloss),
            occlusion_gain=np.float32(occlusion),
            bounce_gain=np.float32(level * bounce),
            turn_cos=np.float32(np.cos(turn_rad)),
            turn_sin=np.float32(np.sin(turn_rad)),
        )


def _near_own_colours(rng: np.random.Generator, mean_colour: Array) -> Array:
    """A (3, 4) affine map that changes a mesh's colours a little."""
    saturation = rng.uniform(0.7, 1.35)
    flattening = max(0, rng.uniform(-1.2, 0.6))  # towards the mean colour
    leaks = rng.normal(0, 0.025, (3, 3))
    mix = saturation * np.eye(3) + (1 - saturation) / 3 + leaks
    white_balance = rng.uniform(0.93, 1.07, (3, 1))
    mix *= white_balance
    pull = rng.uniform(0, 0.7)
    mix *= (_MIDDLE_BRIGHTNESS / max(mean_colour.max(), 0.1)) ** pull
    black_level = rng.uniform(-0.03, 0.07)
    offset = flattening * mix @ mean_colour + black_level
    return np.column_stack([mix * (1 - flattening), offset])


def _sphere_normals() -> Array:
    """(side, side, 3) normals of a sphere that fills a picture."""
    xy = pixel_centres(_SPHERE_SIDE)
    z = -np.sqrt(np.maximum(1 - (xy**2).sum(-1, keepdims=True), 0))
    return unit(np.concatenate([xy, z], -1))


def _lit_sphere(rng: np.random.Generator, normals: Array) -> Array:
    """Diffuse, then specular light from a few lamps, which are mostly on the camera's side."""
    count = rng.integers(1, 5)
    to_lamps = unit(rng.normal(size=(count, 3)) + 0.8 * _TO_CAMERA)
    shares = rng.dirichlet(np.ones(count))
    powers = shares[:, None] * rng.uniform(0.85, 1.15, (count, 3))

    wrap = rng.uniform(0, 0.4)  # a wide lamp reaches round past the edge of the lit side
    diffuse = np.maximum((normals @ to_lamps.T + wrap) / (1 + wrap), 0) @ powers
    bright_side = max(np.percentile(diffuse, 85), 0.35)
    diffuse /= bright_side

    sharpness = np.exp(rng.uniform(1.5, 5.3))
    halfway = unit(to_lamps + _TO_CAMERA)
    glint = np.maximum(normals @ halfway.T, 0) ** sharpness @ powers
    # The narrower a glint is, the brighter.
    glint = glint * 0.11 * sharpness**0.45
    # At a grazing angle, any surface mirrors the room.
    grazing = (1 + normals[..., 2:]) ** 3
    room = np.maximum(smooth_noise(rng, 3, len(normals)), 0)
    sheen = grazing * room[..., None] * rng.uniform(0, 0.3)
    return np.concatenate([diffuse, glint + sheen], -1).astype(np.float32)


def _mirror_sphere(rng: np.random.Generator, matt: Array) -> Array:
    """Bare metal reflects the room where paint would scatter it."""
    side = len(matt)
    patches = smooth_noise(rng, rng.integers(3, 14), side)[..., None]
    contrast = rng.uniform(0.4, 1.3)
    tint = smooth_noise(rng, 5, side, channels=3) * 0.12
    room = np.exp(patches * contrast + tint) * 0.5
    glints = matt[..., SPECULAR:] * 3
    return np.concatenate([room, glints], -1).astype(np.float32)


def _shadow(rng: np.random.Generator) -> Array:
    """The share of direct light that gets past soft patches of shade."""
    patches = smooth_noise(rng, rng.integers(2, 6), _SHADOW_SIDE)
    hardness = rng.uniform(1, 6)
    shaded = 0.5 + 0.5 * np.tanh(patches * hardness - 1)
    darkness = rng.uniform(0.4, 1)
    return (1 - darkness * shaded).astype(np.float32)
