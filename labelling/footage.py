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
from fs6d_edge.core.geometry import angle_between
from fs6d_edge.core.rigid import Rigid

# A frame needs this share of the sharpness of the sharp ones among its neighbours on each side.
_LEAST_SHARPNESS = 0.7
_SHARP_PERCENTILE = 75
_NEIGHBOURS = 15
# Most of the board is flat, so only the steepest steps between pixels are on its edges.
_EDGE_PERCENTILE = 98
_GREEN = 1  # the channel that a colour sensor samples most finely
# The board's reprojection error, in frames up to the usual width. It grows with wider ones.
_MOST_ERROR_PX = 1.0
_USUAL_WIDTH_PX = 640
# A frame is new once the camera has turned this far, or moved this share of the board's distance.
_NEW_TURN_RAD = np.radians(1.5)
_NEW_SHIFT = 2 * _NEW_TURN_RAD
# A recording is aimed at the part, so the board seldom reaches the frame's corners.
_LEAST_COVERAGE = 0.35
# Camera.rays is approximate, and so many corrections make it exact.
_RAY_CORRECTIONS = 4

# Why a frame is dropped, as the user reads it.
_NO_BOARD = "with no board, or too blurred to find it"
_BLURRED = "blurred"
_MISFIT = "board does not fit"
_DUPLICATE = "duplicate"


@dataclass(frozen=True)
class Footage:
    """What the board says of a recording."""

    camera: Camera
    poses: dict[int, Rigid]  # T_camera_board of each chosen frame, in metres
    dropped: Counter[str]  # how many other frames there are, by cause

    def describe(self) -> str:
        """How many frames are usable, and why the rest are not."""
        usable = f"{len(self.poses)} usable frames"
        causes = ", ".join(f"{count} {cause}" for cause, count in self.dropped.items())
        return f"{usable} (dropped: {causes})" if causes else usable


@dataclass(frozen=True)
class _SeenBoard:
    frame: int
    corners: Corners
    sharpness: float


def survey(source: Source, camera: Camera | None, square_m: float) -> Footage:
    """Choose the frames to label. Without a `camera`, it is calibrated from the board in them."""
    seen, frame_count, size = _find_boards(source)
    sharp = _sharp_ones(seen)
    camera = camera.for_frame(*size) if camera else _calibrated(sharp, size)
    fitting = _fitting_poses(sharp, camera, square_m, size)
    if len(fitting) < len(sharp) / 2:
        raise InputError(
            "The board does not fit the intrinsics in most frames. "
            "Lay it flat, turn off stabilisation, and calibrate this camera at this resolution."
        )
    poses = _without_duplicates(fitting)
    counts = {
        _NO_BOARD: frame_count - len(seen),
        _BLURRED: len(seen) - len(sharp),
        _MISFIT: len(sharp) - len(fitting),
        _DUPLICATE: len(fitting) - len(poses),
    }
    dropped = Counter({cause: count for cause, count in counts.items() if count})
    return Footage(camera, poses, dropped)


def _find_boards(source: Source) -> tuple[list[_SeenBoard], int, Size]:
    """The frames that show the board, how many frames there are in all, and their size."""
    seen = []
    sizes = []
    for frame in source.pictures():
        height, width, _ = frame.rgb.shape
        sizes.append((width, height))
        corners = find_corners(frame.rgb)
        if corners:
            seen.append(_SeenBoard(frame.index, corners, _sharpness(frame.rgb, corners)))
    if len(set(sizes)) > 1:
        raise InputError(f"{source.name} mixes image sizes. Label each camera's frames apart.")
    if not seen:
        raise InputError(
            f"The board is in no frame of {source.name}. "
            "Print it with `fs6d-edge calibrate --board board.pdf`, and lay the part on it."
        )
    return seen, len(sizes), sizes[0]


def _sharpness(rgb: Array, corners: Corners) -> float:
    """How steep the board's edges are for their contrast, in the direction where they are least."""
    x, y, width, height = cv2.boundingRect(corners.pixels)
    board = rgb[max(y, 0) : y + height, max(x, 0) : x + width, _GREEN]
    grey = cv2.GaussianBlur(board, (3, 3), 0).astype(np.float32)
    across = _steepness(np.diff(grey, axis=1))
    down = _steepness(np.diff(grey, axis=0))
    contrast = grey.std() + 1  # never zero
    return float(min(across, down) / contrast)


def _steepness(steps: Array) -> Array:
    """Every other row and column is enough."""
    return np.percentile(np.abs(steps[::2, ::2]), _EDGE_PERCENTILE)


def _sharp_ones(seen: list[_SeenBoard]) -> list[_SeenBoard]:
    """Sharpness changes with distance and light, so each is compared with its neighbours."""
    sharpness = np.array([view.sharpness for view in seen])
    sharp = []
    for place, view in enumerate(seen):
        neighbours = sharpness[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS]
        if view.sharpness >= _LEAST_SHARPNESS * np.percentile(neighbours, _SHARP_PERCENTILE):
            sharp.append(view)
    return sharp


def _calibrated(seen: list[_SeenBoard], size: Size) -> Camera:
    views = BoardViews(size)
    for view in seen:
        views.offer(view.corners)
    try:
        return views.fit(_LEAST_COVERAGE).camera
    except InputError as error:
        raise InputError(
            f"These frames cannot calibrate the camera. {error} Or give --intrinsics."
        ) from error


def _fitting_poses(
    seen: list[_SeenBoard], camera: Camera, square_m: float, size: Size
) -> dict[int, Rigid]:
    """T_camera_board of each frame in which a flat board explains the corners."""
    width, _ = size
    most_error_px = _MOST_ERROR_PX * max(1, width / _USUAL_WIDTH_PX)
    poses = {}
    for view in seen:
        pose, error_px = _board_pose(view.corners, camera, square_m)
        if error_px < most_error_px:
            poses[view.frame] = pose
    return poses


def _board_pose(corners: Corners, camera: Camera, square_m: float) -> tuple[Rigid, float]:
    """T_camera_board, and the root mean square of its reprojection errors."""
    points = corners.points.astype(float) * square_m
    rays = camera.rays(corners.pixels)
    for _ in range(_RAY_CORRECTIONS):
        rays[:, :2] += (corners.pixels - camera.project(rays)) / (camera.fx, camera.fy)
    # These are the pixels of a camera with no distortion, whose matrix is the identity.
    ideal = np.ascontiguousarray(rays[:, :2])
    _, turn, translation = cv2.solvePnP(points, ideal, np.eye(3), np.zeros(4))
    rotation, _ = cv2.Rodrigues(turn)
    pose = Rigid.from_parts(rotation, translation.ravel())
    errors = camera.project(pose.apply(points)) - corners.pixels
    return pose, float(np.sqrt((errors**2).sum(1).mean()))


def _without_duplicates(poses: dict[int, Rigid]) -> dict[int, Rigid]:
    kept = {}
    last = None
    for frame, pose in poses.items():
        if last is None or _has_moved(last, pose):
            kept[frame] = pose
            last = pose
    return kept


def _has_moved(before: Rigid, now: Rigid) -> bool:
    shift = np.linalg.norm(now.translation - before.translation) / now.distance
    turn = angle_between(now.rotation, before.rotation)
    return bool(shift > _NEW_SHIFT or turn > _NEW_TURN_RAD)
