"""What the self-test's frames are pasted from: views of the objects, clutter, backdrops and lights.

A pasted frame costs far less than a traced one, and is not the kind that the networks trained on.
"""

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import roll
from fs6d_edge.meshes.bank import Rendering, render_bank
from fs6d_edge.meshes.rasteriser import ALPHA
from fs6d_edge.synthesis.backdrops import procedural_backdrop, warp_backdrop
from fs6d_edge.synthesis.clutter import random_solid
from fs6d_edge.synthesis.layers import Layer, project_layer
from fs6d_edge.synthesis.lighting import Lighting, Look, random_colour
from fs6d_edge.synthesis.subject import Subject

# An object with an `up` is drawn standing this often, with the camera level to about this angle.
_STANDING_SHARE, _TILT_RAD = 0.8, 0.4


class World:
    def __init__(self, subjects: list[Subject], views: int, seed: int) -> None:
        """`views` is for each object; the pools of everything else grow with their total."""
        rng, pool = np.random.default_rng(seed), max(8, min(1500, views * len(subjects) // 4))
        self.subjects = subjects
        self.banks = [render_bank(s.mesh, views, s.distances, rng) for s in subjects]
        albedos = {i: _albedos(self.banks[i]) for i, s in enumerate(subjects) if s.part.coloured}
        self._colours = {index: pixels.mean(0) for index, pixels in albedos.items()}
        self._decoys = [colour for pixels in albedos.values() for colour in rng.choice(pixels, 32)]
        self.backdrops = [procedural_backdrop(rng, self._decoys) for _ in range(pool)]
        self._lighting = Lighting(rng, pool)
        self._solids = [
            (view, printed)
            for index, printed in enumerate(rng.random(pool // 2) < 0.3)
            for view in render_bank(
                random_solid(rng, self.backdrops[-index] if printed else None), 3, (2, 4), rng, 96
            )
        ]

    def view(self, rng: np.random.Generator, index: int) -> tuple[Rendering, float]:
        """A view, and the angle by which to roll it."""
        bank, up = self.banks[index], self.subjects[index].up
        if up is not None and rng.random() < _STANDING_SHARE:
            for view in (bank[n] for n in rng.integers(len(bank), size=8)):
                x, y, z = view.R @ up
                if z < 0.1:  # from above, or nearly
                    return view, rng.normal(-np.pi / 2 - np.arctan2(y, x), _TILT_RAD)
        return bank[rng.integers(len(bank))], rng.uniform(-np.pi, np.pi)

    def look(self, rng: np.random.Generator, index: int) -> Look:
        if self.subjects[index].is_metal:
            return self._lighting.draw_painted(rng, random_colour(rng), metal=True)
        return self._lighting.draw(rng, self._colours.get(index))

    def backdrop(self, rng: np.random.Generator, shape: tuple[int, int], zoom: float) -> Array:
        backdrop = self.backdrops[rng.integers(len(self.backdrops))]
        return warp_backdrop(backdrop, rng, shape, zoom * np.exp(rng.uniform(-0.6, 0.8)))

    def solid(
        self, rng: np.random.Generator, centre: Array, size: float, shape: tuple[int, int]
    ) -> Layer:
        """A piece of clutter, `size` pixels across, sometimes in an object's colour."""
        view, printed = self._solids[rng.integers(len(self._solids))]
        colour = np.ones(3) if printed else random_colour(rng)
        if self._decoys and not printed and rng.random() < 0.15:
            colour = self._decoys[rng.integers(len(self._decoys))] * np.exp(
                rng.normal(0.1, 0.15, 3)
            )
        look = self._lighting.draw_painted(rng, colour, metal=rng.random() < 0.08)
        projection = flat_projection(view, rng.uniform(-np.pi, np.pi), centre, size)
        return project_layer(view, look, projection, shape)


def flat_projection(view: Rendering, angle: float, centre: Array, size: float) -> Array:
    """Put a view at a pixel, with no regard for a camera."""
    focal = size / np.ptp(view.rim, axis=0).max()
    K = np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])
    return K @ roll(angle)


def _albedos(bank: list[Rendering]) -> Array:
    pixels = np.stack([view.gbuffer for view in bank[:: max(1, len(bank) // 16)]])
    return pixels[pixels[..., ALPHA] > 0][:, :3] / 255
