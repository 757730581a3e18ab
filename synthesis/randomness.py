"""Random colours and smooth noise, for backdrops, clutter and lights."""

from typing import Any

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array


def smooth_noise(
    rng: np.random.Generator, cells: int | np.integer[Any], side: int, channels: int = 1
) -> Array:
    """A square of values near ±1, with about `cells` hills and hollows along each side."""
    noise = rng.standard_normal((int(cells), int(cells), channels), np.float32)
    return cv2.resize(noise, (side, side), interpolation=cv2.INTER_CUBIC)


def random_colour(rng: np.random.Generator) -> Array:
    """Greys, muted and vivid colours, in 0..1."""
    grey = rng.uniform(0.04, 1)
    hue = rng.random(3)
    white_removed = hue.min() * rng.random()
    brightness = rng.uniform(0.3, 1.2)
    vivid = (hue - white_removed) / hue.max() * brightness
    saturation = np.clip(rng.uniform(-0.5, 2), 0.03, 1)
    return np.clip(grey + (vivid - grey) * saturation, 0.02, 1)
