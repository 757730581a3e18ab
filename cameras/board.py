"""The ChArUco board that calibration and labelling share."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array

SQUARES, SQUARE_MM = (7, 9), 25.0
LEAST_CORNERS = 8


@dataclass(frozen=True)
class Corners:
    points: Array  # (n, 3) on the board, in squares from its top left corner
    pixels: Array  # (n, 2)


def board_picture(square_px: int) -> Array:
    return _board().generateImage((SQUARES[0] * square_px, SQUARES[1] * square_px))


def find_corners(rgb: Array) -> Corners | None:
    """None unless enough corners are seen, and in more than a line."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    pixels, ids = _detector().detectBoard(grey)[:2]
    if ids is None or len(ids) < LEAST_CORNERS:
        return None
    points = np.asarray(_board().getChessboardCorners())[ids.ravel()]
    if np.linalg.svd(points - points.mean(0), compute_uv=False)[1] < 1.2:
        return None
    # OpenCV 4 leaves its corners half a pixel off, and this also mends that.
    square = np.linalg.norm(pixels.reshape(-1, 2).std(0)) / np.linalg.norm(points.std(0))
    reach = int(np.clip(square * 0.12, 2, 8))
    stop = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_COUNT, 30, 0.01)
    pixels = cv2.cornerSubPix(grey, pixels.reshape(-1, 1, 2), (reach, reach), (-1, -1), stop)
    return Corners(points, pixels.reshape(-1, 2))


@cache
def _board() -> Any:
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    return cv2.aruco.CharucoBoard(SQUARES, 1.0, 0.68, markers)


@cache
def _detector() -> Any:
    return cv2.aruco.CharucoDetector(_board())
