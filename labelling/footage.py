"""The frames of a recording that are worth labelling, and the camera's pose in each."""

from collections import Counter
from dataclasses import dataclass

import cv2
import numpy as np

from fs6d_edge.cameras.board import Corners, find_corners
from fs6d_edge.cameras.camera import Camera
from fs6d_edge.cameras.lens_fit import BoardViews
from fs6d_edge.cameras.sources.base import Size, Source
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.geometry import angle_between, rigid, transform

_LEAST_SHARPNESS = 0.7  # of the sharp frames' among its neighbours
_NEIGHBOURS = 15
_MOST_ERROR_PX = 1.0  # at 640 pixels across
# A frame is new once the camera has turned this far, or moved by as much seen from the board.
_NEW_RAD = np.radians(1.5)
# A recording is aimed at the part, so the board seldom reaches the frame's corners.
_LEAST_COVERAGE = 0.35


@dataclass(frozen=True)
class Footage:
    camera: Camera
    poses: dict[int, Array]  # T_camera_board of each chosen frame, in metres
    dropped: Counter[str]


def survey(source: Source, camera: Camera | None, square_m: float) -> Footage:
    """Without a `camera`, it is calibrated from the board in these frames."""
    seen: dict[int, tuple[Corners, float]] = {}
    dropped: Counter[str] = Counter()
    sizes: set[Size] = set()
    for frame in source.pictures():
        sizes.add((frame.rgb.shape[1], frame.rgb.shape[0]))
        if corners := find_corners(frame.rgb):
            seen[frame.index] = corners, _sharpness(frame.rgb, corners)
        else:
            dropped["with no board, or too blurred to find it"] += 1
    if len(sizes) > 1:
        raise InputError(f"{source.name} mixes image sizes. Label each camera's frames apart.")
    if not seen:
        raise InputError(
            f"The board is in no frame of {source.name}. "
            "Print it with `fs6d-edge calibrate --board board.pdf`, and lay the part on it."
        )
    (size,), sharpness = sizes, np.array([value for _, value in seen.values()])
    sharp = {
        index: corners
        for n, (index, (corners, value)) in enumerate(seen.items())
        if value
        >= _LEAST_SHARPNESS
        * np.percentile(sharpness[max(n - _NEIGHBOURS, 0) : n + _NEIGHBOURS], 75)
    }
    dropped["blurred"] = len(seen) - len(sharp)
    camera = camera.for_frame(*size) if camera else _calibrated(list(sharp.values()), size)
    poses: dict[int, Array] = {}
    for index, corners in sharp.items():
        T, error = _board_pose(corners, camera, square_m)
        if not error < _MOST_ERROR_PX * max(1, size[0] / 640):
            dropped["board does not fit"] += 1
        elif poses and not _moved(next(reversed(poses.values())), T):
            dropped["duplicate"] += 1
        else:
            poses[index] = T
    if dropped["board does not fit"] > len(sharp) / 2:
        raise InputError(
            "The board does not fit the intrinsics in most frames. "
            "Lay it flat, turn off stabilisation, and calibrate this camera at this resolution."
        )
    return Footage(camera, poses, +dropped)


def _sharpness(rgb: Array, corners: Corners) -> float:
    """How steep the board's edges are for their contrast, in the direction where they are least."""
    x, y, width, height = cv2.boundingRect(corners.pixels)
    grey = cv2.GaussianBlur(rgb[max(y, 0) : y + height, max(x, 0) : x + width, 1], (3, 3), 0)
    grey = grey.astype(np.float32)
    steps = grey[:, 1:] - grey[:, :-1], grey[1:] - grey[:-1]
    return float(
        min(np.percentile(np.abs(step[::2, ::2]), 98) for step in steps) / (grey.std() + 1)
    )


def _calibrated(seen: list[Corners], size: Size) -> Camera:
    views = BoardViews(size)
    for corners in seen:
        views.offer(corners)
    try:
        return views.fit(_LEAST_COVERAGE).camera
    except InputError as error:
        raise InputError(
            f"These frames cannot calibrate the camera. {error} Or give --intrinsics."
        ) from error


def _board_pose(corners: Corners, camera: Camera, square_m: float) -> tuple[Array, float]:
    points, rays = corners.points.astype(float) * square_m, camera.rays(corners.pixels)
    for _ in range(4):  # Camera.rays is approximate
        rays[:, :2] += (corners.pixels - camera.project(rays)) / (camera.fx, camera.fy)
    ideal = np.ascontiguousarray(rays[:, :2])
    _, turn, t = cv2.solvePnP(points, ideal, np.eye(3), np.zeros(4))
    T = rigid(cv2.Rodrigues(turn)[0], t[:, 0])
    errors = camera.project(transform(T, points)) - corners.pixels
    return T, float(np.sqrt((errors**2).sum(1).mean()))


def _moved(before: Array, now: Array) -> bool:
    shift = np.linalg.norm(now[:3, 3] - before[:3, 3]) / np.linalg.norm(now[:3, 3])
    return bool(max(shift / 2, angle_between(now[:3, :3], before[:3, :3])) > _NEW_RAD)
