"""Training samples on one sheet, to check by eye."""

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import CROP_SIDE
from fs6d_edge.core.images import tile
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.synthesis.tracing.streams import Arrays, crop_batches, window_batches
from fs6d_edge.synthesis.tracing.windows import HIGH, LEAST_VISIBLE, LOW, VISIBLE

_COLUMNS = 10
_CROP_ROWS = 4
_GREEN = (0, 255, 0)


def contact_sheet(stock: Stock, detector_focal_px: float) -> Array:
    """Rows of crops, the labels of the last of them, then the detector's windows."""
    crops = next(crop_batches(stock, _CROP_ROWS * _COLUMNS, seed=0))
    windows = next(window_batches(stock, detector_focal_px, _COLUMNS, seed=0))
    upper = [*crops["image"].numpy(), *_drawn_labels(crops)[-_COLUMNS:]]
    return np.vstack([tile(upper, _COLUMNS), tile(_with_boxes(windows), _COLUMNS // 2)])


def _drawn_labels(crops: Arrays) -> list[Array]:
    """The visible points in colour, inside the whole outline in white."""
    points = (crops["xyz"].numpy() + 0.5) * crops["visible"].numpy()[..., None]
    outline = 1 - np.abs(crops["outline"].numpy()[..., None]) / 2
    pictures = (np.maximum(points, outline).clip(0, 1) * 255).astype(np.uint8)
    return [cv2.resize(picture, (CROP_SIDE, CROP_SIDE)) for picture in pictures]


def _with_boxes(windows: Arrays) -> list[Array]:
    pictures = list(windows["image"].numpy())
    for picture, table in zip(pictures, windows["boxes"].numpy(), strict=True):
        findable = table[table[:, VISIBLE] > LEAST_VISIBLE]
        for row in findable.round().astype(int).tolist():
            cv2.rectangle(picture, row[LOW], row[HIGH], _GREEN)
    return pictures
