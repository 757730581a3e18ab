"""A camera's intrinsics from views of the board, and whether the views are good enough."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from fs6d_edge.cameras.board import Corners
from fs6d_edge.cameras.camera import Camera
from fs6d_edge.cameras.sources.base import Size
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError

LEAST_VIEWS = 10
_MOST_VIEWS = 60  # that are fitted, since the time grows fast with their number
# A view is new if the corners have moved by this share of the frame's width.
_LEAST_SHIFT = 0.04
_CELLS = (6, 8)  # rows and columns, into which the frame is divided to measure coverage
_LEAST_COVERAGE = 0.7
_LEAST_TILT_DEG = 15.0
_LEAST_TILTED_VIEWS = 4
# A view whose error is so many times the median is left out.
_OUTLIER = 3
# The error that is allowed in frames up to this wide. It grows in proportion for wider ones.
_MOST_ERROR_PX = 1.0
_USUAL_WIDTH_PX = 1280
_MOST_FOCAL_DOUBT = 0.003


@dataclass(frozen=True)
class LensFit:
    """A camera, and how well its views determine it."""

    camera: Camera
    error_px: float  # root mean square, over all corners
    focal_doubt: float  # one standard deviation, as a share of the focal length


class _Solution(NamedTuple):
    """A fit, and what it says of each view."""

    fit: LensFit
    tilts_deg: Array
    errors_px: Array


@dataclass
class BoardViews:
    """The different views of the board that one camera has given, at one resolution."""

    size: Size
    seen: list[Corners] = field(default_factory=list)

    def offer(self, corners: Corners) -> bool:
        """Keep a view if it is unlike those before it, and say whether it was."""
        width, _ = self.size
        is_new = all(shift(corners, other) > _LEAST_SHIFT * width for other in self.seen)
        if is_new:
            self.seen.append(corners)
        return is_new

    def coverage(self) -> Array:
        """Rows of cells of the frame: whether a corner was seen in each."""
        if not self.seen:
            return np.zeros(_CELLS, bool)
        width, height = self.size
        x, y = np.concatenate([view.pixels for view in self.seen], dtype=float).T
        counts, _, _ = np.histogram2d(y, x, _CELLS, [(0, height), (0, width)])
        return counts > 0

    def fit(self, least_coverage: float = _LEAST_COVERAGE) -> LensFit:
        """Raises InputError, saying which views to add, if they are too poor."""
        self._require_enough(least_coverage)
        stride = math.ceil(len(self.seen) / _MOST_VIEWS)
        solution = self._solve(self._without_outliers(self.seen[::stride]))
        self._require_sure(solution)
        return solution.fit

    def _require_enough(self, least_coverage: float) -> None:
        if len(self.seen) < LEAST_VIEWS:
            raise InputError(
                f"The board was found in {len(self.seen)} different views, and {LEAST_VIEWS} are "
                "needed. Add more, sharp and from other angles."
            )
        covered = self.coverage().mean()
        if covered < least_coverage:
            raise InputError(
                f"The board covered {covered:.0%} of the frame, and {least_coverage:.0%} is "
                "needed. Add views with it at the edges and in the corners."
            )

    def _without_outliers(self, views: list[Corners]) -> list[Corners]:
        errors = self._solve(views).errors_px
        limit = _OUTLIER * np.median(errors)
        return [view for view, error in zip(views, errors, strict=True) if error < limit]

    def _require_sure(self, solution: _Solution) -> None:
        width, _ = self.size
        if solution.fit.error_px > _MOST_ERROR_PX * max(1, width / _USUAL_WIDTH_PX):
            raise InputError(
                f"The best fit is {solution.fit.error_px:.1f} pixels out. "
                "Keep the board flat and still, and the focus and zoom fixed."
            )
        has_tilts = (solution.tilts_deg > _LEAST_TILT_DEG).sum() >= _LEAST_TILTED_VIEWS
        is_focal_sure = solution.fit.focal_doubt < _MOST_FOCAL_DOUBT
        if not (has_tilts and is_focal_sure):
            raise InputError(
                "These views leave the focal length uncertain. "
                "Add some from nearer, with the board tilted by about 40° each way."
            )

    def _solve(self, views: list[Corners]) -> _Solution:
        points = [view.points for view in views]
        pixels = [view.pixels for view in views]
        try:
            result = cv2.calibrateCameraExtended(points, pixels, self.size, None, None)  # type: ignore[call-overload]
        except cv2.error as failure:
            raise InputError("No lens fits these views. Take them again, tilted.") from failure
        error_px, K, distortion, turns, _, deviations, _, view_errors = result
        camera = Camera.from_matrix(K, distortion, *self.size)
        fx_deviation = float(deviations.flat[0])
        fit = LensFit(camera, error_px, fx_deviation / camera.fx)
        return _Solution(fit, np.array([_tilt_deg(turn) for turn in turns]), view_errors.ravel())


def shift(first: Corners, second: Corners) -> float:
    """How far, in pixels, the corners that both views show have moved."""
    is_same_corner = (first.points[:, None] == second.points).all(-1)
    in_first, in_second = np.nonzero(is_same_corner)
    moves = np.linalg.norm(first.pixels[in_first] - second.pixels[in_second], axis=1)
    return float(moves.mean()) if len(moves) else np.inf


def _tilt_deg(turn: Array) -> float:
    """The angle between the optical axis and the normal of a board with this rotation vector."""
    rotation, _ = cv2.Rodrigues(turn)
    board_normal = rotation[:, 2]
    return float(np.degrees(np.arccos(abs(board_normal[2]))))
