"""What is drawn on a frame for someone to watch: poses, or calibration's progress."""

import cv2
import numpy as np

from fs6d_edge.cameras.board import Corners
from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.drawing import AXIS_COLOURS, BLACK, draw_lines, draw_outline, draw_text
from fs6d_edge.core.parts import Part
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.runtime.poses import Pose

PREVIEW_BANNER = "UNCALIBRATED PREVIEW: no metric pose."
_BANNER_RED = (200, 0, 0)
_BANNER_LEFT_PX = 4
_BANNER_BASELINE_PX = 18
# Lines and text are enlarged in a picture that is wider than this.
_USUAL_WIDTH_PX = 800
_AXIS_LENGTH = 0.45  # in diameters
_AXIS_THICKNESS_PX = 2
_LABEL_GAP_PX = 6
_CORNER_RADIUS_PX = 4
_CORNER_GREEN = (40, 220, 40)
_GREEN_AND_BLUE = slice(1, 3)


def draw_overlay(
    rgb: Array, poses: list[Pose], parts: list[Part], camera: Camera, preview: bool
) -> Array:
    """A copy, with each outline, and the mesh's axes (x red, y green, z blue) at its centre."""
    image = rgb.copy()
    parts_by_name = {part.name: part for part in parts}
    scale = max(1.0, rgb.shape[1] / _USUAL_WIDTH_PX)
    for pose in poses:
        part = parts_by_name[pose.object]
        draw_outline(image, pose.outline, round(scale))
        _draw_axes(image, pose, part, camera, scale)
        top_left = pose.box[:2] - _LABEL_GAP_PX * scale
        draw_text(image, _label(pose, part, preview), tuple(top_left), scale, ground=BLACK)
    if preview:
        place = (_BANNER_LEFT_PX, _BANNER_BASELINE_PX * scale)
        draw_text(image, PREVIEW_BANNER, place, scale, ground=_BANNER_RED)
    return image


def draw_coverage(rgb: Array, covered: Array, corners: Corners | None) -> Array:
    """A copy, red where the board has not been yet, with the corners that are seen now."""
    height, width = rgb.shape[:2]
    lacking_cells = (~covered).view(np.uint8)
    lacking = cv2.resize(lacking_cells, (width, height), interpolation=cv2.INTER_NEAREST)
    image = rgb.copy()
    image[lacking > 0, _GREEN_AND_BLUE] //= 2
    if corners:
        for x, y in corners.pixels.astype(int).tolist():
            cv2.circle(image, (x, y), _CORNER_RADIUS_PX, _CORNER_GREEN, cv2.FILLED, cv2.LINE_AA)
    return image


def _draw_axes(image: Array, pose: Pose, part: Part, camera: Camera, scale: float) -> None:
    tips = part.centre_m + np.eye(3) * _AXIS_LENGTH * part.diameter_m
    points = Rigid.from_matrix(pose.T_camera_object).apply(np.vstack([part.centre_m, tips]))
    centre_pixel, *tip_pixels = camera.project(points)
    for tip_pixel, colour in zip(tip_pixels, AXIS_COLOURS, strict=True):
        segments = np.array([[centre_pixel, tip_pixel]])
        draw_lines(image, segments, colour, round(_AXIS_THICKNESS_PX * scale))


def _label(pose: Pose, part: Part, preview: bool) -> str:
    label = f"{pose.object} {pose.confidence:.2f}"
    if preview:
        return label
    centre = Rigid.from_matrix(pose.T_camera_object).apply(part.centre_m)
    return f"{label} {np.linalg.norm(centre):.3f} m"
