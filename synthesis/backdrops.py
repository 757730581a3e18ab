"""Procedural backgrounds: overlapping shapes, lines, print and texture at every scale."""

import string
from pathlib import Path

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.images import list_images, read_image
from fs6d_edge.synthesis.lighting import random_colour, smooth_noise

SIDE = 256
_LETTERS = list(string.ascii_letters + string.digits)
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


def procedural_backdrop(rng: np.random.Generator, decoys: list[Array]) -> Array:
    """`decoys` are colours to use now and then, so that colour alone finds no object."""
    palette = [random_colour(rng) for _ in range(rng.integers(2, 14))]
    if decoys and rng.random() < 0.25:
        palette += [decoys[i] * rng.uniform(0.6, 1.4) for i in rng.integers(len(decoys), size=2)]
    if rng.random() < 0.5:
        palette += [np.full(3, rng.uniform(0.02, 0.15)), np.full(3, rng.uniform(0.8, 1))]
    image: Array = np.full((SIDE, SIDE, 3), np.clip(palette[0], 0, 1) * 255, np.uint8)
    count, grain = int(np.exp(rng.uniform(2.5, 6.3))), rng.uniform(0, np.pi)
    for index in range(count):
        base = palette[rng.integers(len(palette))] * rng.uniform(0.7, 1.2) + rng.normal(0, 0.03, 3)
        size = SIDE * 0.4 * 0.04 ** (index / count) * rng.uniform(0.5, 1.5)
        angle = grain if rng.random() < 0.5 else rng.uniform(0, np.pi)
        _draw_shape(image, rng, (np.clip(base, 0, 1) * 255).tolist(), size, angle)
    if rng.random() < 0.5:
        flow = smooth_noise(rng, rng.integers(4, 48), SIDE, 2) * rng.uniform(0.5, 5)
        flow += np.indices((SIDE, SIDE), np.float32).T
        image = cv2.remap(
            image, flow[..., 0], flow[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
        )
    relief = sum(smooth_noise(rng, n, SIDE) * 0.3 * rng.random() ** 2 for n in (4, 12, 36, 100))
    tint = smooth_noise(rng, rng.integers(3, 30), SIDE, 3) * 0.12 * rng.random() ** 2
    return np.clip(image * np.exp(np.atleast_3d(relief) + tint), 0, 255).astype(np.uint8)


def photo_backdrops(folder: Path, rng: np.random.Generator, count: int) -> list[Array]:
    """Random squares of the user's photographs."""
    paths = list_images(folder)
    chosen = rng.permutation(len(paths))[:count]
    squares = []
    for index in chosen:
        photo = read_image(paths[index])
        for _ in range(max(1, count // len(chosen))):
            side = max(1, int(min(photo.shape[:2]) * rng.uniform(0.3, 1)))
            y, x = (rng.integers(extent - side + 1) for extent in photo.shape[:2])
            square = photo[y : y + side, x : x + side]
            squares.append(cv2.resize(square, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
    return squares


def warp_backdrop(
    backdrop: Array, rng: np.random.Generator, shape: tuple[int, int], zoom: float
) -> Array:
    """A random turn and stretch of it, as linear light."""
    angle, stretch = rng.uniform(0, 2 * np.pi), np.exp(rng.normal(0, 0.25))
    cos, sin = np.cos(angle) / zoom, np.sin(angle) / zoom
    x, y = rng.uniform(0, SIDE, 2)
    M = np.array([[cos * stretch, -sin * stretch, x], [sin / stretch, cos / stretch, y]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpAffine(backdrop, M, shape[::-1], flags=flags, borderMode=cv2.BORDER_REFLECT)
    return to_light(warped, float(np.exp(rng.normal(-0.15, 0.4))))


def to_light(rgb: Array, gain: float = 1.0) -> Array:
    return cv2.LUT(rgb, (np.arange(256, dtype=np.float32) / 255) ** 2 * np.float32(gain))


def _draw_shape(
    image: Array, rng: np.random.Generator, colour: list[float], size: float, angle: float
) -> None:
    centre, kind = rng.uniform(0, SIDE, 2), rng.random()
    axes = size * np.exp(rng.uniform(-1, 1) * np.array([1, -1]))
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    place, thickness = (int(centre[0]), int(centre[1])), int(rng.integers(1, 5))
    if kind < 0.25:
        radii, fill = (int(axes[0]), int(axes[1])), -1 if kind < 0.2 else thickness
        cv2.ellipse(image, place, radii, np.degrees(angle), 0, 360, colour, fill, cv2.LINE_AA)
    elif kind < 0.75:
        corners = _SQUARE if kind < 0.55 else rng.normal(size=(rng.integers(3, 8), 2))
        cv2.fillPoly(
            image, [(corners * axes @ turn + centre).astype(np.int32)], colour, cv2.LINE_AA
        )
    elif kind < 0.88:
        for stripe in range(rng.integers(1, 7)):
            ends = np.array(
                [[-2 * size, stripe * thickness * 3], [2 * size, stripe * thickness * 3]]
            )
            line = (ends @ turn + centre).astype(np.int32)
            cv2.polylines(image, [line], False, colour, thickness, cv2.LINE_AA)
    else:
        text = "".join(rng.choice(_LETTERS, rng.integers(1, 9)))
        cv2.putText(image, text, place, 0, 0.3 + size / 35, colour, thickness, cv2.LINE_AA)
