"""The ChArUco board that calibration and labelling share."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array

SQUARES = (7, 9)  # across and down
SQUARE_MM = 25.0
LEAST_CORNERS = 8
_MARKER_SHARE = 0.68  # of a square's side
# In squares: corners that spread less than this across their longest direction are one line.
_LEAST_SPREAD = 1.2
# A corner is refined within this share of a square, which keeps clear of the markers.
_REACH_SHARE = 0.12
_LEAST_REACH_PX = 2
_MOST_REACH_PX = 8
_REFINING_STEPS = 30
_REFINED_PX = 0.01
_NO_DEAD_ZONE = (-1, -1)


@dataclass(frozen=True)
class Corners:
    """The board's corners that one picture shows."""

    points: Array  # (n, 3) on the board, in squares from its top left corner
    pixels: Array  # (n, 2)


def board_picture(square_px: int) -> Array:
    """The board in grey, with no margin."""
    across, down = SQUARES
    return _board().generateImage((across * square_px, down * square_px))


def find_corners(rgb: Array) -> Corners | None:
    """None unless enough corners are seen, and in more than a line."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    pixels, ids, _, _ = _detector().detectBoard(grey)
    if ids is None or len(ids) < LEAST_CORNERS:
        return None
    points = np.asarray(_board().getChessboardCorners())[ids.ravel()]
    _, spread_across, _ = np.linalg.svd(points - points.mean(0), compute_uv=False)
    if spread_across < _LEAST_SPREAD:
        return None
    return Corners(points, _refined(grey, points, pixels.reshape(-1, 2)))


def _refined(grey: Array, points: Array, pixels: Array) -> Array:
    """OpenCV 4 leaves its corners half a pixel off, and this also mends that."""
    square_px = np.linalg.norm(pixels.std(0)) / np.linalg.norm(points.std(0))
    reach = int(np.clip(square_px * _REACH_SHARE, _LEAST_REACH_PX, _MOST_REACH_PX))
    stop = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_COUNT, _REFINING_STEPS, _REFINED_PX)
    refined = cv2.cornerSubPix(grey, pixels.reshape(-1, 1, 2), (reach, reach), _NO_DEAD_ZONE, stop)
    return refined.reshape(-1, 2)


@cache
def _board() -> Any:
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    return cv2.aruco.CharucoBoard(SQUARES, 1.0, _MARKER_SHARE, markers)


@cache
def _detector() -> Any:
    return cv2.aruco.CharucoDetector(_board())
