"""A part from four sides, with its file's origin and axes."""

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.drawing import AXIS_COLOURS, draw_text
from fs6d_edge.core.geometry import dehomogenise, unit
from fs6d_edge.core.parts import Mesh, Part
from fs6d_edge.meshes.bank import centred_pose, intrinsics
from fs6d_edge.meshes.rasteriser import Rasteriser
from fs6d_edge.synthesis.templates import shade_plainly

_SIDE = 300
# The part and its axes fill this much of a view, and sit low to leave room for the caption.
_FILLED_SHARE = 0.78
_LOWERED_PX = 10
_CAPTION_AT = (8, 20)
_LETTER_GAP_PX = 4
_TEXT_SCALE = 1.1
# Directions from the part to the camera.
_EYES = ((1, -0.6, 0.6), (-0.6, 1, 0.6), (-1, -0.6, 0.3), (0.3, -0.5, -1))
# In diameters.
_DISTANCE = 8.0
_AXIS_LENGTH = 0.6
# An origin further off would leave the part a speck, so the axes go at its centre.
_FURTHEST_ORIGIN = 1.5


def portrait(part: Part, mesh: Mesh) -> Array:
    """Four RGB views side by side, under a caption."""
    origin = -part.centre_m / part.diameter_m
    caption = "axes at the file's origin"
    if np.linalg.norm(origin) >= _FURTHEST_ORIGIN:
        origin = np.zeros(3)
        caption = "axes at the centre: the origin is far off"
    axes = np.vstack([origin, origin + np.eye(3) * _AXIS_LENGTH])
    rasteriser = Rasteriser(mesh)
    sheet = np.hstack([_view(rasteriser, unit(np.array(eye, float)), axes) for eye in _EYES])
    name = part.name.encode("ascii", "replace").decode()  # the font has no other letters
    draw_text(sheet, f"{name}: {caption}", _CAPTION_AT, _TEXT_SCALE)
    return sheet


def _view(rasteriser: Rasteriser, eye: Array, axes: Array) -> Array:
    """From the direction `eye`, with z up. `axes` holds their origin and then their three tips."""
    right = unit(np.cross([0, 0, 1], eye))
    down = np.cross(right, eye)
    pose = centred_pose(np.stack([right, down, -eye]), _DISTANCE)
    axis_rays = dehomogenise(pose.apply(axes))
    rays = np.concatenate([axis_rays, rasteriser.vertex_rays(pose)])
    low = rays.min(0)
    high = rays.max(0)
    focal = _FILLED_SHARE * _SIDE / (high - low).max()
    centre = _SIDE / 2 + np.array([0, _LOWERED_PX]) - focal * (low + high) / 2
    image = shade_plainly(rasteriser.gbuffer(pose, intrinsics(focal, centre), _SIDE))
    _draw_axes(image, axis_rays * focal + centre)
    return image


def _draw_axes(image: Array, pixels: Array) -> None:
    origin, *tips = pixels.round().astype(int).tolist()
    for (x, y), name, colour in zip(tips, "xyz", AXIS_COLOURS, strict=True):
        cv2.arrowedLine(image, origin, (x, y), colour, 2, cv2.LINE_AA, tipLength=0.08)
        draw_text(image, name, (x + _LETTER_GAP_PX, y - _LETTER_GAP_PX), _TEXT_SCALE, colour)
