"""A random camera: optics, exposure, noise, tone curve, sharpening and compression."""

from functools import cache

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array

_NOISE_SIDE = 1024


def photograph(
    light: Array, rng: np.random.Generator, resolution: float = 1.0, strength: float = 1.0
) -> Array:
    """Linear light to uint8 pixels of the same size.

    `resolution` is the sensor's pixels for each of the result's: under 1 for an enlarged crop, over
    1 for a reduced frame. `strength` under 1 suits light that came from a photograph.
    """
    height, width = light.shape[:2]
    # Lenses blur light, and image processors blur pixel values. The two move an edge differently.
    optical = rng.random() < 0.7
    image = _blur(light if optical else np.sqrt(np.abs(light)), rng, strength / resolution)
    if resolution < 1:
        image = cv2.resize(image, (round(width * resolution), round(height * resolution)))
    image = np.sqrt(np.abs(image)) if optical else image
    y, x = (rng.integers(_NOISE_SIDE - side) for side in image.shape[:2])
    noise = _noise()[y : y + image.shape[0], x : x + image.shape[1]]
    gain, grain = np.exp(rng.normal(0, 0.22 * strength)), 9 * rng.random() ** 2 * strength
    image = cv2.addWeighted(
        image, 255 * gain, noise, grain / max(resolution, 1), 0, dtype=cv2.CV_8U
    )
    image = cv2.LUT(image, _tone_curve(rng))
    if rng.random() < 0.5 * strength:
        amount, soft = rng.uniform(0.2, 1.3), cv2.GaussianBlur(image, (5, 5), rng.uniform(0.7, 1.6))
        image = cv2.addWeighted(image, 1 + amount, soft, -amount, 0)
    if rng.random() < 0.65 * strength / max(resolution, 1):
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 98))])[1]
        image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return cv2.resize(image, (width, height))


def _blur(image: Array, rng: np.random.Generator, scale: float) -> Array:
    sigma = max(0.1, (0.3 + 0.8 * rng.random() ** 3) * scale)
    image = cv2.GaussianBlur(image, (2 * int(2.5 * sigma + 0.5) + 1,) * 2, sigma)
    if rng.random() < 0.15:
        angle, reach = rng.uniform(0, np.pi), min(rng.uniform(1, 3) * scale, 4)
        steps = np.linspace(-reach, reach, 9)[:, None] * [np.sin(angle), np.cos(angle)]
        streak = np.zeros((9, 9), np.float32)
        np.add.at(streak, tuple(np.rint(steps).astype(int).T + 4), 1 / 9)
        image = cv2.filter2D(image, -1, streak)
    return image


def _tone_curve(rng: np.random.Generator) -> Array:
    level = (np.arange(256)[:, None, None] / 255 * rng.uniform(0.93, 1.07, 3)).clip(0, 1)
    level = level ** np.exp(rng.normal(0.03, 0.16))
    level += rng.uniform(-0.2, 0.6) * (level * level * (3 - 2 * level) - level)
    return ((level + rng.uniform(-0.02, 0.05) * (1 - level)).clip(0, 1) * 255).astype(np.uint8)


@cache
def _noise() -> Array:
    white = np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE, 3), np.float32)
    return 0.6 * white + 1.5 * cv2.GaussianBlur(white, (0, 0), 0.9)
