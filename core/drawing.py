"""Lines and text drawn on RGB pictures, in place."""

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array

Colour = tuple[int, int, int]
WHITE = (255, 255, 255)
BLACK = (0, 0, 0)
# Of the x, y and z axes.
AXIS_COLOURS = ((255, 40, 40), (40, 220, 40), (60, 120, 255))

_OUTLINE_COLOUR = (0, 255, 255)
_SUBPIXEL_BITS = 4
# Points further out than this would overflow OpenCV's fixed-point numbers.
_FURTHEST_PX = 1e5
# A step along an outline that is so many times the usual is a jump to the outline of a hole.
_JUMP = 3
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FONT_SIZE = 0.5
_TEXT_MARGIN_PX = 2


def draw_lines(image: Array, segments: Array, colour: Colour, thickness: int = 1) -> None:
    """Smooth lines between (n, 2, 2) pairs of pixels."""
    bounded = segments.clip(-_FURTHEST_PX, _FURTHEST_PX)
    fixed = np.rint(bounded * (1 << _SUBPIXEL_BITS)).astype(np.int32)
    cv2.polylines(image, list(fixed), False, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)


def draw_outline(image: Array, pixels: Array, thickness: int = 1) -> None:
    """A silhouette, from (n, 2) pixels in order along its loops."""
    segments = np.stack([pixels, np.roll(pixels, -1, 0)], 1)
    lengths = np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1)
    draw_lines(image, segments[lengths < _JUMP * np.median(lengths)], _OUTLINE_COLOUR, thickness)


def draw_text(
    image: Array,
    text: str,
    at: tuple[float, float],
    scale: float = 1.0,
    colour: Colour = WHITE,
    ground: Colour | None = None,
) -> None:
    """`at` is the left end of the baseline. The text is moved to stay within the picture."""
    size = _FONT_SIZE * scale
    weight = max(1, round(scale))
    (width, height), below = cv2.getTextSize(text, _FONT, size, weight)
    wanted_x, wanted_y = at
    image_height, image_width = image.shape[:2]
    x = int(max(0, min(wanted_x, image_width - width)))
    y = int(max(height + _TEXT_MARGIN_PX, min(wanted_y, image_height - below)))
    if ground is not None:
        top_left = (x - _TEXT_MARGIN_PX, y - height - _TEXT_MARGIN_PX)
        bottom_right = (x + width + _TEXT_MARGIN_PX, y + below)
        cv2.rectangle(image, top_left, bottom_right, ground, cv2.FILLED)
    cv2.putText(image, text, (x, y), _FONT, size, colour, weight, cv2.LINE_AA)
