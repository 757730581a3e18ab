"""Procedural backgrounds: overlapping shapes, lines, print and texture at every scale."""

import string
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.images import list_images, read_image
from fs6d_edge.synthesis.randomness import random_colour, smooth_noise

SIDE = 256
# Shares of all backdrops.
_DECOY_SHARE = 0.25
_BLACK_AND_WHITE_SHARE = 0.5
_RIPPLED_SHARE = 0.5
# Of the shapes: those that lie along the backdrop's one direction, as on a shelf or a page.
_ALIGNED_SHARE = 0.5
# Shapes shrink steadily from the first to the last, so that small ones are not painted over.
_FIRST_SIZE_PX = SIDE * 0.4
_LAST_OVER_FIRST = 0.04
# One draw from 0 to 1 chooses the kind of a shape. Above these, it is lettering.
_DISC_BELOW = 0.2
_RING_BELOW = 0.25
_RECTANGLE_BELOW = 0.55
_POLYGON_BELOW = 0.75
_STRIPES_BELOW = 0.88
# Hills along a side, for each scale of light and dark.
_RELIEF_CELLS = (4, 12, 36, 100)
_LETTERS = list(string.ascii_letters + string.digits)
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


@dataclass(frozen=True)
class _Mark:
    """Where and how one shape is drawn."""

    colour: list[float]
    centre: Array
    size: float
    angle: float
    thickness: int

    @property
    def pixel(self) -> tuple[int, int]:
        return int(self.centre[0]), int(self.centre[1])

    def place(self, points: Array) -> Array:
        """The pixels of (n, 2) points that are given about the mark's centre."""
        cos = np.cos(self.angle)
        sin = np.sin(self.angle)
        return (points @ np.array([[cos, sin], [-sin, cos]]) + self.centre).astype(np.int32)


def procedural_backdrop(rng: np.random.Generator, decoys: list[Array]) -> Array:
    """`decoys` are colours to use now and then, so that colour alone finds no object."""
    image = _overlapping_shapes(rng, _palette(rng, decoys))
    if rng.random() < _RIPPLED_SHARE:
        image = _rippled(image, rng)
    return _mottled(image, rng)


def photo_backdrops(folder: Path, rng: np.random.Generator, count: int) -> list[Array]:
    """Random squares of the user's photographs."""
    paths = list_images(folder)
    chosen = rng.permutation(len(paths))[:count]
    squares = []
    for index in chosen:
        photo = read_image(paths[index])
        height, width = photo.shape[:2]
        for _ in range(max(1, count // len(chosen))):
            side = max(1, int(min(height, width) * rng.uniform(0.3, 1)))
            top = rng.integers(height - side + 1)
            left = rng.integers(width - side + 1)
            square = photo[top : top + side, left : left + side]
            squares.append(cv2.resize(square, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
    return squares


def warp_backdrop(
    backdrop: Array, rng: np.random.Generator, shape: tuple[int, int], zoom: float
) -> Array:
    """A random turn and stretch of it, as linear light."""
    angle = rng.uniform(0, 2 * np.pi)
    stretch = np.exp(rng.normal(0, 0.25))
    x, y = rng.uniform(0, SIDE, 2)
    cos = np.cos(angle) / zoom
    sin = np.sin(angle) / zoom
    to_backdrop = np.array([[cos * stretch, -sin * stretch, x], [sin / stretch, cos / stretch, y]])
    height, width = shape
    warped = cv2.warpAffine(
        backdrop,
        to_backdrop,
        (width, height),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REFLECT,
    )
    gain = np.float32(np.exp(rng.normal(-0.15, 0.4)))
    light_of_each_value = (np.arange(256, dtype=np.float32) / 255) ** 2 * gain
    return cv2.LUT(warped, light_of_each_value)


def _palette(rng: np.random.Generator, decoys: list[Array]) -> list[Array]:
    palette = [random_colour(rng) for _ in range(rng.integers(2, 14))]
    if decoys and rng.random() < _DECOY_SHARE:
        for index in rng.integers(len(decoys), size=2):
            palette.append(decoys[index] * rng.uniform(0.6, 1.4))
    if rng.random() < _BLACK_AND_WHITE_SHARE:
        black = np.full(3, rng.uniform(0.02, 0.15))
        white = np.full(3, rng.uniform(0.8, 1))
        palette += [black, white]
    return palette


def _overlapping_shapes(rng: np.random.Generator, palette: list[Array]) -> Array:
    image = np.full((SIDE, SIDE, 3), np.clip(palette[0], 0, 1) * 255, np.uint8)
    count = int(np.exp(rng.uniform(2.5, 6.3)))
    common_angle = rng.uniform(0, np.pi)
    for index in range(count):
        colour = palette[rng.integers(len(palette))]
        colour = colour * rng.uniform(0.7, 1.2) + rng.normal(0, 0.03, 3)
        size = _FIRST_SIZE_PX * _LAST_OVER_FIRST ** (index / count) * rng.uniform(0.5, 1.5)
        angle = common_angle if rng.random() < _ALIGNED_SHARE else rng.uniform(0, np.pi)
        _draw_shape(image, rng, (np.clip(colour, 0, 1) * 255).tolist(), size, angle)
    return image


def _rippled(image: Array, rng: np.random.Generator) -> Array:
    """Straight edges become those of cloth or of plants."""
    sources = smooth_noise(rng, rng.integers(4, 48), SIDE, channels=2) * rng.uniform(0.5, 5)
    sources += np.indices((SIDE, SIDE), np.float32).T
    x = sources[..., 0]
    y = sources[..., 1]
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _mottled(image: Array, rng: np.random.Generator) -> Array:
    """Flat colours become uneven in brightness and in tint."""
    relief = np.zeros((SIDE, SIDE), np.float32)
    for cells in _RELIEF_CELLS:
        relief += smooth_noise(rng, cells, SIDE) * 0.3 * rng.random() ** 2
    tint = smooth_noise(rng, rng.integers(3, 30), SIDE, channels=3) * 0.12 * rng.random() ** 2
    return np.clip(image * np.exp(relief[..., None] + tint), 0, 255).astype(np.uint8)


def _draw_shape(
    image: Array, rng: np.random.Generator, colour: list[float], size: float, angle: float
) -> None:
    centre = rng.uniform(0, SIDE, 2)
    kind = rng.random()
    elongation = rng.uniform(-1, 1)
    radii = size * np.exp([elongation, -elongation])
    mark = _Mark(colour, centre, size, angle, thickness=int(rng.integers(1, 5)))
    if kind < _DISC_BELOW:
        _draw_ellipse(image, mark, radii, cv2.FILLED)
    elif kind < _RING_BELOW:
        _draw_ellipse(image, mark, radii, mark.thickness)
    elif kind < _RECTANGLE_BELOW:
        cv2.fillPoly(image, [mark.place(_SQUARE * radii)], colour, cv2.LINE_AA)
    elif kind < _POLYGON_BELOW:
        corners = rng.normal(size=(rng.integers(3, 8), 2))
        cv2.fillPoly(image, [mark.place(corners * radii)], colour, cv2.LINE_AA)
    elif kind < _STRIPES_BELOW:
        _draw_stripes(image, mark, count=int(rng.integers(1, 7)))
    else:
        _draw_lettering(image, mark, "".join(rng.choice(_LETTERS, rng.integers(1, 9))))


def _draw_ellipse(image: Array, mark: _Mark, radii: Array, thickness: int) -> None:
    axes = (int(radii[0]), int(radii[1]))
    degrees = np.degrees(mark.angle)
    cv2.ellipse(image, mark.pixel, axes, degrees, 0, 360, mark.colour, thickness, cv2.LINE_AA)


def _draw_stripes(image: Array, mark: _Mark, count: int) -> None:
    spacing = 3 * mark.thickness
    reach = 2 * mark.size
    for stripe in range(count):
        ends = mark.place(np.array([[-reach, stripe * spacing], [reach, stripe * spacing]]))
        cv2.polylines(image, [ends], False, mark.colour, mark.thickness, cv2.LINE_AA)


def _draw_lettering(image: Array, mark: _Mark, letters: str) -> None:
    """A texture and no caption: unlike `draw_text`'s, it has any weight and runs off the edge."""
    font = cv2.FONT_HERSHEY_SIMPLEX
    scale = 0.3 + mark.size / 35
    cv2.putText(image, letters, mark.pixel, font, scale, mark.colour, mark.thickness, cv2.LINE_AA)
