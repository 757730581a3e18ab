"""A bar chart that the base install can draw, without matplotlib."""

from collections.abc import Mapping

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.drawing import BLACK, WHITE, draw_text

# In pixels.
_TITLE_MIDDLE = 18
_ROW_HEIGHT = 26
_HALF_BAR_HEIGHT = 9
_HALF_TEXT_HEIGHT = 5
_MARGIN = 12
_LABEL_WIDTH = 300
_LONGEST_BAR = 420
_GAP = 6
_VALUE_WIDTH = 110

_ROWS_ABOVE_BARS = 2
_TEXT_SCALE = 0.9
_OWN_COLOUR = (42, 118, 198)
_BASELINE_COLOUR = (160, 166, 173)


def draw_bar_chart(title: str, bars: Mapping[str, float], unit: str) -> Array:
    """An RGB picture with a row for each label. The baseline's bar is grey."""
    height = _ROW_HEIGHT * (_ROWS_ABOVE_BARS + len(bars))
    width = _LABEL_WIDTH + _LONGEST_BAR + _VALUE_WIDTH
    image = np.full((height, width, 3), WHITE, np.uint8)
    _write(image, title, _MARGIN, _TITLE_MIDDLE)
    greatest = max(bars.values())
    for row, (label, value) in enumerate(bars.items(), _ROWS_ABOVE_BARS):
        middle = _ROW_HEIGHT * row
        end = _LABEL_WIDTH + round(_LONGEST_BAR * max(value, 0) / greatest)
        colour = _BASELINE_COLOUR if "baseline" in label else _OWN_COLOUR
        image[middle - _HALF_BAR_HEIGHT : middle + _HALF_BAR_HEIGHT, _LABEL_WIDTH:end] = colour
        _write(image, label, _MARGIN, middle)
        _write(image, f"{value:.1f} {unit}", end + _GAP, middle)
    return image


def _write(image: Array, text: str, left: int, middle: int) -> None:
    draw_text(image, text, (left, middle + _HALF_TEXT_HEIGHT), _TEXT_SCALE, BLACK)
