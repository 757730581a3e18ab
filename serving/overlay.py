"""Poses drawn on a frame."""

import cv2
import numpy as np

from fs6d_edge.cameras.board import Corners
from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.drawing import AXIS_COLOURS, BLACK, draw_lines, draw_outline, draw_text
from fs6d_edge.core.geometry import transform
from fs6d_edge.core.parts import Part
from fs6d_edge.runtime.poses import Pose

PREVIEW_BANNER = "UNCALIBRATED PREVIEW: no metric pose."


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
            camera.project(ends)[[[3, 0], [3, 1], [3, 2]]], AXIS_COLOURS, strict=True
        ):
            draw_lines(image, pixels[None], colour, round(2 * scale))
        distance = "" if preview else f" {np.linalg.norm(ends[3]):.3f} m"
        label = f"{pose.object} {pose.confidence:.2f}{distance}"
        draw_text(image, label, tuple(pose.box[:2] - 6 * scale), scale, ground=BLACK)
    if preview:
        draw_text(image, PREVIEW_BANNER, (4, 18 * scale), scale, ground=(200, 0, 0))
    return image


def draw_coverage(rgb: Array, covered: Array, corners: Corners | None) -> Array:
    """A copy, red where the board has not been yet, with the corners that are seen now."""
    lacking = cv2.resize(
        (~covered).view(np.uint8), rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST
    )
    image = rgb.copy()
    image[lacking > 0, 1:] //= 2
    for x, y in corners.pixels.astype(int).tolist() if corners else ():
        cv2.circle(image, (x, y), 4, AXIS_COLOURS[1], -1, cv2.LINE_AA)
    return image
