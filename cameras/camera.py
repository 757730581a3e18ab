"""A calibrated camera: OpenCV's pinhole model with lens distortion, or its fisheye model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fs6d_edge.cameras.calibration_files import (
    Readout,
    camera_arguments,
    focals_and_centre,
    sensor_readout,
)
from fs6d_edge.cameras.number_files import reading
from fs6d_edge.cameras.undistortion import converge
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.files import write_bytes
from fs6d_edge.core.geometry import dehomogenise, homogeneous

# How far the principal point may be from the middle, as a share of each side.
_MOST_OFFSET_WITHOUT_SIZE = 0.05
_MOST_OFFSET_ON_SENSOR = 0.15
# Two shapes, or two matrices, that differ by less than this are the same but for rounding.
_SAME_SHAPE = 0.005
_SAME_PX = 0.05
# A smaller focal length was given in millimetres, or as a share of the frame.
_LEAST_FOCAL_PX = 10
# How many distortion coefficients each of OpenCV's models can have.
_PINHOLE_COEFFICIENTS = (0, 4, 5, 8, 12, 14)
_FISHEYE_COEFFICIENTS = (4,)
_MOST_PLUMB_BOB_COEFFICIENTS = 5


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, with pixel centres at integers.

    `distortion` is in OpenCV's order: k1, k2, p1, p2, k3, and so on, or k1 to k4 for a `fisheye`.
    It describes raw frames of `width` and `height`, and any other size is refused. For frames that
    were changed after calibration, use `resized`, `cropped` and `rectified`. `projection` is fx,
    fy, cx and cy of the rectified frames, where the calibration states them, as ROS's P does.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    width: int | None = None
    height: int | None = None
    fisheye: bool = False
    projection: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        # OpenCV gives distortion as an array of one row.
        flat = np.asarray(self.distortion, float).ravel()
        object.__setattr__(self, "distortion", tuple(flat.tolist()))
        values = [self.fx, self.fy, self.cx, self.cy, *self.distortion]
        if not np.isfinite(values).all() or min(self.fx, self.fy) < _LEAST_FOCAL_PX:
            raise InputError(
                f"Intrinsics fx={self.fx}, fy={self.fy}, cx={self.cx}, cy={self.cy} are not those "
                "of a camera. Give finite values, in pixels."
            )
        allowed = _FISHEYE_COEFFICIENTS if self.fisheye else _PINHOLE_COEFFICIENTS
        if len(self.distortion) not in allowed:
            raise InputError(
                f"{len(self.distortion)} distortion coefficients fit no lens model. "
                "Give 4, 5, 8, 12 or 14, in OpenCV's order, or 4 for a fisheye."
            )

    @classmethod
    def from_matrix(
        cls,
        K: Array,
        distortion: Sequence[float] | Array | None = (),
        width: int | None = None,
        height: int | None = None,
        fisheye: bool = False,
        projection: tuple[float, ...] | None = None,
    ) -> "Camera":
        """From a 3x3 matrix and distortion coefficients, as OpenCV gives them."""
        K = np.asarray(K, float)
        if not _is_camera_matrix(K):
            raise InputError("The camera matrix must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]].")
        fx, fy, cx, cy = focals_and_centre(K)
        lens = () if distortion is None else tuple(distortion)
        return cls(fx, fy, cx, cy, lens, width, height, fisheye, projection)

    @classmethod
    def from_field_of_view(cls, degrees: float, width: int, height: int) -> "Camera":
        """An ideal camera that sees `degrees` from left to right."""
        focal = width / 2 / math.tan(math.radians(degrees) / 2)
        return cls(focal, focal, (width - 1) / 2, (height - 1) / 2, (), width, height)

    @classmethod
    def load(cls, path: str | Path) -> "Camera":
        """Read OpenCV YAML or XML, ROS camera_info, BOP's camera.json or a 3x3 matrix as text."""
        with reading(Path(path), "Calibration") as fields:
            whole_sensor = cls.from_matrix(**camera_arguments(fields))
            return whole_sensor._read_out(sensor_readout(fields))

    def save(self, path: str | Path) -> None:
        """As YAML that OpenCV reads."""
        storage = cv2.FileStorage(".yaml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
        storage.write("image_width", self.width or 0)
        storage.write("image_height", self.height or 0)
        storage.write("camera_matrix", self.K)
        storage.write("distortion_model", self._model_name)
        storage.write("distortion_coefficients", self.coefficients[None])
        if self.projection:
            storage.write("projection_matrix", self.rectified().K @ np.eye(3, 4))
        write_bytes(Path(path), storage.releaseAndGetString().encode())

    @property
    def focal_px(self) -> float:
        """The mean of the two focal lengths."""
        return (self.fx + self.fy) / 2

    @cached_property
    def K(self) -> Array:
        """The 3x3 camera matrix."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1.0]])

    @cached_property
    def coefficients(self) -> Array:
        """The distortion as OpenCV's functions take it: zeros, where there is none."""
        return np.array(self.distortion or (0.0,) * 4)

    def for_frame(self, width: int, height: int) -> "Camera":
        """This camera, if it describes a frame of this size. Otherwise an error."""
        if not self.width or not self.height:
            if self._offset(width, height) > _MOST_OFFSET_WITHOUT_SIZE:
                raise InputError(
                    f"The principal point ({self.cx:.0f}, {self.cy:.0f}) is far from the middle of "
                    f"the {width}×{height} frame, so the calibration may be for another "
                    "resolution. Give its width and height."
                )
        elif (width, height) != (self.width, self.height):
            self._require_same_shape(width, height)
            raise InputError(
                f"The calibration is for {self.width}×{self.height} and the frame is "
                f"{width}×{height}. If the whole picture was scaled, give --resized or use "
                "Camera.resized. If it was cut, use Camera.cropped, or calibrate at this size."
            )
        return self

    def resized(self, width: int, height: int) -> "Camera":
        """For frames whose whole picture was scaled to this size, keeping its shape."""
        own_width, own_height = self._size()
        self._require_same_shape(width, height)
        scale = (width / own_width, height / own_height)
        return self._remapped((width, height), scale=scale)

    def cropped(self, x: int, y: int, width: int, height: int) -> "Camera":
        """For frames that were cut to `frame[y : y + height, x : x + width]`."""
        own_width, own_height = self._size()
        if not (0 <= x < x + width <= own_width and 0 <= y < y + height <= own_height):
            raise InputError(
                f"A window of {width}×{height} at ({x}, {y}) is not inside the calibration's "
                f"{own_width}×{own_height}. Give it in that frame's pixels."
            )
        return self._remapped((width, height), corner=(x, y))

    def rectified(self) -> "Camera":
        """For frames whose distortion was removed: onto `projection`, or else the same matrix."""
        fx, fy, cx, cy = self.projection or (self.fx, self.fy, self.cx, self.cy)
        return Camera(fx, fy, cx, cy, (), self.width, self.height)

    @property
    def has_two_matrices(self) -> bool:
        """Whether the calibration gives rectified frames another matrix than raw ones."""
        return not np.allclose(self.rectified().K, self.K, rtol=0, atol=_SAME_PX)

    def project(self, points: Array) -> Array:
        """(n, 3) points in the camera's frame to (n, 2) pixels."""
        points = np.asarray(points, float)
        if self._is_ideal:
            return dehomogenise(points @ self.K.T)
        no_move = np.zeros(3)
        pixels, _ = self._model.projectPoints(
            points[:, None], no_move, no_move, self.K, self.coefficients
        )
        return pixels.reshape(-1, 2)

    def rays(self, pixels: Array) -> Array:
        """(n, 2) pixels to (n, 3) rays with z = 1, which project back to 0.001 of a pixel."""
        points = np.asarray(pixels, float).reshape(-1, 2)
        guess = self._model.undistortPoints(points[:, None], self.K, self.coefficients)
        rays = homogeneous(guess.reshape(-1, 2))
        return rays if self._is_ideal else converge(rays, points, self.project)

    def maps_for(self, R: Array, K: Array, size: tuple[int, int]) -> tuple[Array, Array]:
        """This camera's x and y for each pixel of an ideal one, turned by R, with matrix K."""
        return self._model.initUndistortRectifyMap(
            self.K, self.coefficients, R, K, size, cv2.CV_32FC1
        )

    def _size(self) -> tuple[int, int]:
        if not self.width or not self.height:
            raise InputError(
                "The calibration has no size, so it cannot be scaled or cut. "
                "Give its width and height."
            )
        return self.width, self.height

    def _offset(self, width: int, height: int) -> float:
        """A real lens's axis is near the middle of its sensor."""
        return max(abs(self.cx / width - 0.5), abs(self.cy / height - 0.5))

    def _require_same_shape(self, width: int, height: int) -> None:
        own_width, own_height = self._size()
        own_shape = own_width / own_height
        is_empty = min(width, height) < 1
        if is_empty or not math.isclose(width / height, own_shape, rel_tol=_SAME_SHAPE):
            raise InputError(
                f"The calibration is for {own_width}×{own_height} and the frame is "
                f"{width}×{height}, another shape. Calibrate at the resolution in use, "
                "or say what was cut with Camera.cropped."
            )

    def _read_out(self, readout: Readout) -> "Camera":
        """This whole sensor's camera, for frames that are cut to a window and then binned."""
        is_uncut = readout.window in (None, (0, 0, self.width, self.height))
        if is_uncut and readout.binning == (1, 1):
            return self
        width, height = self._size()
        if self._offset(width, height) > _MOST_OFFSET_ON_SENSOR:
            raise InputError(
                f"its principal point ({self.cx:.0f}, {self.cy:.0f}) is far from the middle of its "
                f"{width}×{height}, so K may already allow for its binning or roi. Give the "
                "whole sensor's K, or the frames' own width and height with no binning or roi."
            )
        cut = self.cropped(*readout.window) if readout.window else self
        width, height = cut._size()
        across, down = readout.binning
        return cut._remapped((width // across, height // down), scale=(1 / across, 1 / down))

    def _remapped(
        self,
        size: tuple[int, int],
        corner: tuple[int, int] = (0, 0),
        scale: tuple[float, float] = (1, 1),
    ) -> "Camera":
        """For frames that start at `corner` of this camera's, and are then scaled."""
        left, top = corner
        across, down = scale

        def moved(fx: float, fy: float, cx: float, cy: float) -> tuple[float, float, float, float]:
            # Scaling holds the picture's edge still, and that is half a pixel before pixel 0.
            return (
                fx * across,
                fy * down,
                (cx - left + 0.5) * across - 0.5,
                (cy - top + 0.5) * down - 0.5,
            )

        fx, fy, cx, cy = moved(self.fx, self.fy, self.cx, self.cy)
        projection = moved(*self.projection) if self.projection else None
        return Camera(fx, fy, cx, cy, self.distortion, *size, self.fisheye, projection)

    @property
    def _is_ideal(self) -> bool:
        return not self.fisheye and not any(self.distortion)

    @property
    def _model(self) -> Any:
        """The module that has OpenCV's functions for this kind of lens."""
        return cv2.fisheye if self.fisheye else cv2

    @property
    def _model_name(self) -> str:
        """As ROS calls it."""
        if self.fisheye:
            return "equidistant"
        if len(self.distortion) > _MOST_PLUMB_BOB_COEFFICIENTS:
            return "rational_polynomial"
        return "plumb_bob"


def _is_camera_matrix(K: Array) -> bool:
    """Whether it is 3x3, with no skew, and not transposed."""
    if K.shape != (3, 3):
        return False
    fixed_entries = [K[0, 1], K[1, 0], *K[2]]
    return np.allclose(fixed_entries, [0, 0, 0, 0, 1], atol=1e-6)
