"""Poses drawn on a frame."""

import cv2
import numpy as np

from fs6d_edge.cameras.board import Corners
from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import transform
from fs6d_edge.core.parts import Part
from fs6d_edge.runtime.poses import Pose

PREVIEW_BANNER = "UNCALIBRATED PREVIEW: no metric pose."
_AXIS_COLOURS = ((255, 40, 40), (40, 220, 40), (60, 120, 255))
_SUBPIXEL_BITS = 4


def draw_overlay(
    rgb: Array, poses: list[Pose], parts: list[Part], camera: Camera, preview: bool
) -> Array:
    """A copy, with each outline, and the mesh's axes (x red, y green, z blue) at its centre."""
    image, by_name = rgb.copy(), {part.name: part for part in parts}
    scale = max(1.0, rgb.shape[1] / 800)
    for pose in poses:
        part = by_name[pose.object]
        draw_outline(image, pose.outline, round(scale))
        ends = transform(
            pose.T_camera_object, part.centre_m + np.eye(4, 3) * 0.45 * part.diameter_m
        )
        for pixels, colour in zip(
            camera.project(ends)[[[3, 0], [3, 1], [3, 2]]], _AXIS_COLOURS, strict=True
        ):
            _lines(image, pixels[None], colour, round(2 * scale))
        distance = "" if preview else f" {np.linalg.norm(ends[3]):.3f} m"
        _text(
            image,
            f"{pose.object} {pose.confidence:.2f}{distance}",
            pose.box[:2] - 6 * scale,
            scale,
            (0, 0, 0),
        )
    if preview:
        _text(image, PREVIEW_BANNER, np.array([4, 18 * scale]), scale, (200, 0, 0))
    return image


def draw_coverage(rgb: Array, covered: Array, corners: Corners | None) -> Array:
    """A copy, red where the board has not been yet, with the corners that are seen now."""
    lacking = cv2.resize(
        (~covered).view(np.uint8), rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST
    )
    image = rgb.copy()
    image[lacking > 0, 1:] //= 2
    for x, y in corners.pixels.astype(int).tolist() if corners else ():
        cv2.circle(image, (x, y), 4, _AXIS_COLOURS[1], -1, cv2.LINE_AA)
    return image


def draw_outline(image: Array, pixels: Array, thickness: int = 1) -> None:
    segments = np.stack([pixels, np.roll(pixels, -1, 0)], 1)
    lengths = np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1)
    # A long step is a jump to the outline of a hole.
    _lines(image, segments[lengths < 3 * np.median(lengths)], (0, 255, 255), thickness)


def _lines(image: Array, segments: Array, colour: tuple[int, int, int], thickness: int) -> None:
    fixed = np.rint(segments.clip(-1e5, 1e5) * (1 << _SUBPIXEL_BITS)).astype(np.int32)
    cv2.polylines(image, list(fixed), False, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)


def _text(image: Array, text: str, at: Array, scale: float, ground: tuple[int, int, int]) -> None:
    font, size, weight = cv2.FONT_HERSHEY_SIMPLEX, 0.5 * scale, round(scale)
    (width, height), below = cv2.getTextSize(text, font, size, weight)
    x = int(max(0, min(at[0], image.shape[1] - width)))
    y = int(max(height + 2, min(at[1], image.shape[0] - below)))
    cv2.rectangle(image, (x - 2, y - height - 2), (x + width + 2, y + below), ground, -1)
    cv2.putText(image, text, (x, y), font, size, (255, 255, 255), weight, cv2.LINE_AA)
