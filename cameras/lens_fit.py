"""A camera's intrinsics from views of the board, and whether the views are good enough."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from fs6d_edge.cameras.board import Corners
from fs6d_edge.cameras.camera import Camera
from fs6d_edge.cameras.sources.base import Size
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError

LEAST_VIEWS, _MOST_VIEWS = 10, 60
_CELLS, _LEAST_COVERAGE = (8, 6), 0.7
_LEAST_TILT_DEG, _LEAST_TILTED = 15.0, 4
_MOST_ERROR_PX = 1.0  # at 1280 pixels across, or fewer
_MOST_FOCAL_DOUBT = 0.003  # one standard deviation


@dataclass(frozen=True)
class LensFit:
    camera: Camera
    error_px: float
    focal_doubt: float


@dataclass
class BoardViews:
    size: Size
    seen: list[Corners] = field(default_factory=list)

    def offer(self, corners: Corners) -> bool:
        """Keeps a view that is unlike those before it."""
        if is_new := all(shift(corners, other) > 0.04 * self.size[0] for other in self.seen):
            self.seen.append(corners)
        return is_new

    def coverage(self) -> Array:
        """Rows of cells of the frame: whether a corner was seen in each."""
        x, y = np.concatenate([np.zeros((0, 2)), *(view.pixels for view in self.seen)]).T
        return np.histogram2d(y, x, _CELLS[::-1], [(0, self.size[1]), (0, self.size[0])])[0] > 0

    def fit(self, least_coverage: float = _LEAST_COVERAGE) -> LensFit:
        """Raises InputError, saying which views to add, if they are too poor."""
        if len(self.seen) < LEAST_VIEWS:
            raise InputError(
                f"The board was found in {len(self.seen)} different views, and {LEAST_VIEWS} are "
                "needed. Add more, sharp and from other angles."
            )
        if (covered := self.coverage().mean()) < least_coverage:
            raise InputError(
                f"The board covered {covered:.0%} of the frame, and {least_coverage:.0%} is "
                "needed. Add views with it at the edges and in the corners."
            )
        views = self.seen[:: -(-len(self.seen) // _MOST_VIEWS)]
        errors = self._solve(views)[2]
        fit, tilts, _ = self._solve(
            [v for v, e in zip(views, errors, strict=True) if e < 3 * np.median(errors)]
        )
        if fit.error_px > _MOST_ERROR_PX * max(1, self.size[0] / 1280):
            raise InputError(
                f"The best fit is {fit.error_px:.1f} pixels out. "
                "Keep the board flat and still, and the focus and zoom fixed."
            )
        if (
            tilts > _LEAST_TILT_DEG
        ).sum() < _LEAST_TILTED or not fit.focal_doubt < _MOST_FOCAL_DOUBT:
            raise InputError(
                "These views leave the focal length uncertain. "
                "Add some from nearer, with the board tilted by about 40° each way."
            )
        return fit

    def _solve(self, views: list[Corners]) -> tuple[LensFit, Array, Array]:
        """The fit, and each view's tilt in degrees and error in pixels."""
        points, pixels = [view.points for view in views], [view.pixels for view in views]
        try:
            error, K, distortion, turns, _, doubts, _, errors = cv2.calibrateCameraExtended(
                points, pixels, self.size, None, None
            )  # type: ignore[call-overload]
        except cv2.error as failure:
            raise InputError("No lens fits these views. Take them again, tilted.") from failure
        camera = Camera.from_matrix(K, distortion, *self.size)
        tilts = np.degrees(np.arccos(np.abs([cv2.Rodrigues(turn)[0][2, 2] for turn in turns])))
        return LensFit(camera, error, float(doubts.flat[0]) / camera.fx), tilts, errors.ravel()


def shift(a: Corners, b: Corners) -> float:
    """How far, in pixels, the corners that both views show have moved."""
    ours, theirs = np.nonzero((a.points[:, None] == b.points).all(-1))
    moves = np.linalg.norm(a.pixels[ours] - b.pixels[theirs], axis=1)
    return float(moves.mean()) if len(moves) else np.inf
