"""A random camera: optics, exposure, noise, tone curve, sharpening and compression."""

from functools import cache

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array

# Lenses blur light, and image processors blur pixel values. The two move an edge differently.
_LENS_BLUR_SHARE = 0.7
_SHAKEN_SHARE = 0.15
_SHARPENED_SHARE = 0.5
_COMPRESSED_SHARE = 0.65
_LONGEST_SHAKE_PX = 4  # to each side
# Each picture's noise is cut from one square of it.
_NOISE_SIDE = 1024


def photograph(light: Array, rng: np.random.Generator, resolution: float = 1.0) -> Array:
    """Linear light to uint8 pixels of the same size.

    `resolution` is the sensor's pixels for each of the result's: under 1 for an enlarged crop, over
    1 for a reduced frame.
    """
    height, width = light.shape[:2]
    # Reducing a frame averages its flaws away.
    reduction = max(resolution, 1)
    image = _exposed(_on_sensor(light, rng, resolution), rng, reduction)
    image = cv2.LUT(image, _tone_curve(rng))
    if rng.random() < _SHARPENED_SHARE:
        image = _sharpened(image, rng)
    if rng.random() < _COMPRESSED_SHARE / reduction:
        image = _compressed(image, quality=int(rng.integers(55, 98)))
    return cv2.resize(image, (width, height))


def _on_sensor(light: Array, rng: np.random.Generator, resolution: float) -> Array:
    """Blurred pixel values, with no more pixels than the sensor has."""
    blurs_light = rng.random() < _LENS_BLUR_SHARE
    image = light if blurs_light else _as_values(light)
    image = _blurred(image, rng, scale=1 / resolution)
    if resolution < 1:
        height, width = light.shape[:2]
        image = cv2.resize(image, (round(width * resolution), round(height * resolution)))
    return _as_values(image) if blurs_light else image


def _as_values(light: Array) -> Array:
    return np.sqrt(np.abs(light))


def _blurred(image: Array, rng: np.random.Generator, scale: float) -> Array:
    sigma = max(0.1, (0.3 + 0.8 * rng.random() ** 3) * scale)
    radius = int(2.5 * sigma + 0.5)
    side = 2 * radius + 1
    image = cv2.GaussianBlur(image, (side, side), sigma)
    if rng.random() < _SHAKEN_SHARE:
        image = cv2.filter2D(image, -1, _streak(rng, scale))
    return image


def _streak(rng: np.random.Generator, scale: float) -> Array:
    """The filter that smears a picture along a line."""
    angle = rng.uniform(0, np.pi)
    reach = min(rng.uniform(1, 3) * scale, _LONGEST_SHAKE_PX)
    side = 2 * _LONGEST_SHAKE_PX + 1
    steps = np.linspace(-reach, reach, side)[:, None] * [np.sin(angle), np.cos(angle)]
    rows, columns = np.rint(steps).astype(int).T + _LONGEST_SHAKE_PX
    streak = np.zeros((side, side), np.float32)
    np.add.at(streak, (rows, columns), 1 / side)
    return streak


def _exposed(values: Array, rng: np.random.Generator, reduction: float) -> Array:
    """Bytes, after a random gain and noise."""
    height, width = values.shape[:2]
    top = rng.integers(_NOISE_SIDE - height)
    left = rng.integers(_NOISE_SIDE - width)
    noise = _noise()[top : top + height, left : left + width]
    gain = np.exp(rng.normal(0, 0.22))
    grain = 9 * rng.random() ** 2
    return cv2.addWeighted(values, 255 * gain, noise, grain / reduction, 0, dtype=cv2.CV_8U)


@cache
def _noise() -> Array:
    """Partly white, and partly shared by neighbours, as after demosaicing."""
    white = np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE, 3), np.float32)
    return 0.6 * white + 1.5 * cv2.GaussianBlur(white, (0, 0), 0.9)


def _tone_curve(rng: np.random.Generator) -> Array:
    """(256, 1, 3) bytes: what becomes of each value in each channel."""
    white_balance = rng.uniform(0.93, 1.07, 3)
    gamma = np.exp(rng.normal(0.03, 0.16))
    contrast = rng.uniform(-0.2, 0.6)
    black = rng.uniform(-0.02, 0.05)
    level = np.arange(256)[:, None, None] / 255
    level = (level * white_balance).clip(0, 1) ** gamma
    s_curve = level * level * (3 - 2 * level)
    level += contrast * (s_curve - level)
    level += black * (1 - level)
    return (level.clip(0, 1) * 255).astype(np.uint8)


def _sharpened(image: Array, rng: np.random.Generator) -> Array:
    amount = rng.uniform(0.2, 1.3)
    soft = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.7, 1.6))
    return cv2.addWeighted(image, 1 + amount, soft, -amount, 0)


def _compressed(image: Array, quality: int) -> Array:
    _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
