"""What the self-test's frames are pasted from: views of the objects, clutter, backdrops and lights.

A pasted frame costs far less than a traced one, and is not the kind that the networks trained on.
"""

from typing import NamedTuple

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import roll
from fs6d_edge.meshes.bank import Rendering, intrinsics, render_bank
from fs6d_edge.meshes.rasteriser import ALPHA, RGB
from fs6d_edge.synthesis.backdrops import procedural_backdrop, warp_backdrop
from fs6d_edge.synthesis.clutter import random_solid
from fs6d_edge.synthesis.layers import Layer, project_layer
from fs6d_edge.synthesis.lighting import Lighting
from fs6d_edge.synthesis.looks import Look
from fs6d_edge.synthesis.randomness import random_colour
from fs6d_edge.synthesis.subject import Subject

# An object with an `up` is drawn standing this often, with the camera level to about this angle.
_STANDING_SHARE = 0.8
_TILT_RAD = 0.4
# It is then seen from above, or nearly: its up direction points away from the camera by no more.
_MOST_UP_AWAY = 0.1
_VIEWS_TRIED = 8

# The pools of backdrops and of lights each have one for so many views, within these limits.
_VIEWS_A_BACKDROP = 4
_LEAST_POOL = 8
_MOST_POOL = 1500
_VIEWS_SAMPLED_FOR_COLOUR = 16
_DECOYS_AN_OBJECT = 32

# Shares of the clutter. A decoy has the colour of one of the objects.
_PRINTED_SHARE = 0.3
_DECOY_SHARE = 0.15
_METAL_SHARE = 0.08
_VIEWS_A_SOLID = 3
_SOLID_DISTANCES = (2, 4)
_SOLID_SIDE = 96


class _Solid(NamedTuple):
    view: Rendering
    is_printed: bool


class World:
    """Pools of all that a scene is made of, from which its methods draw at random."""

    def __init__(self, subjects: list[Subject], views: int, seed: int) -> None:
        """`views` is for each object; the pools of everything else grow with their total."""
        rng = np.random.default_rng(seed)
        pool = max(_LEAST_POOL, min(_MOST_POOL, views * len(subjects) // _VIEWS_A_BACKDROP))
        self.subjects = subjects
        self.banks = [render_bank(one.mesh, views, one.distances, rng) for one in subjects]
        self._mean_colours: dict[int, Array] = {}
        self._decoys: list[Array] = []
        for index, subject in enumerate(subjects):
            if subject.part.coloured:
                colours = _colours_seen(self.banks[index])
                self._mean_colours[index] = colours.mean(0)
                self._decoys.extend(rng.choice(colours, _DECOYS_AN_OBJECT))
        self.backdrops = [procedural_backdrop(rng, self._decoys) for _ in range(pool)]
        self._lighting = Lighting(rng, pool)
        self._solids = _render_solids(rng, pool // 2, prints=self.backdrops)

    def view(self, rng: np.random.Generator, index: int) -> tuple[Rendering, float]:
        """A view of an object, and the angle by which to roll it."""
        bank = self.banks[index]
        up = self.subjects[index].up
        if up is not None and rng.random() < _STANDING_SHARE:
            for choice in rng.integers(len(bank), size=_VIEWS_TRIED):
                x, y, z = bank[choice].pose.rotation @ up
                if z < _MOST_UP_AWAY:
                    upright = -np.pi / 2 - np.arctan2(y, x)
                    return bank[choice], rng.normal(upright, _TILT_RAD)
        return bank[rng.integers(len(bank))], rng.uniform(-np.pi, np.pi)

    def look(self, rng: np.random.Generator, index: int) -> Look:
        """Lights, and a finish that the object could have."""
        if self.subjects[index].is_metal:
            return self._lighting.draw_painted(rng, random_colour(rng), metal=True)
        return self._lighting.draw(rng, self._mean_colours.get(index))

    def backdrop(self, rng: np.random.Generator, shape: tuple[int, int], zoom: float) -> Array:
        """Linear light for a whole frame, enlarged by about `zoom`."""
        backdrop = self.backdrops[rng.integers(len(self.backdrops))]
        return warp_backdrop(backdrop, rng, shape, zoom * np.exp(rng.uniform(-0.6, 0.8)))

    def solid(
        self, rng: np.random.Generator, centre: Array, size: float, shape: tuple[int, int]
    ) -> Layer:
        """A piece of clutter, `size` pixels across, sometimes in an object's colour."""
        view, is_printed = self._solids[rng.integers(len(self._solids))]
        colour = np.ones(3) if is_printed else self._clutter_colour(rng)
        look = self._lighting.draw_painted(rng, colour, metal=rng.random() < _METAL_SHARE)
        # Clutter has no true pose, so it is put at its pixel with no regard for the camera.
        focal = size / np.ptp(view.rim, axis=0).max()
        projection = intrinsics(focal, centre) @ roll(rng.uniform(-np.pi, np.pi))
        return project_layer(view, look, projection, shape)

    def _clutter_colour(self, rng: np.random.Generator) -> Array:
        colour = random_colour(rng)
        if self._decoys and rng.random() < _DECOY_SHARE:
            decoy = self._decoys[rng.integers(len(self._decoys))]
            colour = decoy * np.exp(rng.normal(0.1, 0.15, 3))
        return colour


def _colours_seen(bank: list[Rendering]) -> Array:
    """(n, 3) colours in 0..1, of the object's pixels in a few of its views."""
    step = max(1, len(bank) // _VIEWS_SAMPLED_FOR_COLOUR)
    pixels = np.stack([view.gbuffer for view in bank[::step]])
    covered = pixels[pixels[..., ALPHA] > 0]
    return covered[:, RGB] / 255


def _render_solids(rng: np.random.Generator, count: int, prints: list[Array]) -> list[_Solid]:
    """A few views of each of `count` pieces of clutter."""
    solids = []
    for index, is_printed in enumerate(rng.random(count) < _PRINTED_SHARE):
        mesh = random_solid(rng, prints[-index] if is_printed else None)
        views = render_bank(mesh, _VIEWS_A_SOLID, _SOLID_DISTANCES, rng, _SOLID_SIDE)
        solids += [_Solid(view, is_printed) for view in views]
    return solids
