"""A calibrated camera: OpenCV's pinhole model with lens distortion, or its fisheye model."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.calibration_files import camera_arguments
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.files import write_bytes
from fs6d_edge.core.geometry import dehomogenise, homogeneous
from fs6d_edge.core.number_files import reading
from fs6d_edge.core.undistortion import converge


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, with pixel centres at integers.

    `distortion` is in OpenCV's order: k1, k2, p1, p2, k3, and so on, or k1 to k4 for a `fisheye`.
    With `width` and `height`, frames of the same shape at another resolution are handled, and any
    other shape is refused.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    width: int | None = None
    height: int | None = None
    fisheye: bool = False

    def __post_init__(self) -> None:
        values = [self.fx, self.fy, self.cx, self.cy, *self.distortion]
        if not np.isfinite(values).all() or min(self.fx, self.fy) < 10:
            raise InputError(
                f"Intrinsics fx={self.fx}, fy={self.fy}, cx={self.cx}, cy={self.cy} are not those "
                "of a camera. Give finite values, in pixels."
            )
        if len(self.distortion) not in ((4,) if self.fisheye else (0, 4, 5, 8, 12, 14)):
            raise InputError(
                f"{len(self.distortion)} distortion coefficients fit no lens model. "
                "Give 4, 5, 8, 12 or 14, in OpenCV's order, or 4 for a fisheye."
            )

    @classmethod
    def from_matrix(
        cls,
        K: Array,
        distortion: tuple[float, ...] = (),
        width: int | None = None,
        height: int | None = None,
        fisheye: bool = False,
    ) -> "Camera":
        K = np.asarray(K, float)
        if K.shape != (3, 3) or not np.allclose(
            [K[0, 1], K[1, 0], *K[2]], [0, 0, 0, 0, 1], atol=1e-6
        ):
            raise InputError("The camera matrix must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]].")
        fx, fy, cx, cy = K[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()
        return cls(fx, fy, cx, cy, distortion, width, height, fisheye)

    @classmethod
    def from_field_of_view(cls, degrees: float, width: int, height: int) -> "Camera":
        """An ideal camera that sees `degrees` from left to right."""
        focal = width / 2 / math.tan(math.radians(degrees) / 2)
        return cls(focal, focal, (width - 1) / 2, (height - 1) / 2, (), width, height)

    @classmethod
    def load(cls, path: str | Path) -> "Camera":
        """Read OpenCV YAML or XML, ROS camera_info, BOP's camera.json or a 3x3 matrix as text."""
        with reading(Path(path), "Calibration") as fields:
            return cls.from_matrix(**camera_arguments(fields))

    def save(self, path: str | Path) -> None:
        """As YAML that OpenCV reads."""
        storage = cv2.FileStorage(".yaml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
        storage.write("image_width", self.width or 0)
        storage.write("image_height", self.height or 0)
        storage.write("camera_matrix", self.K)
        pinhole = "rational_polynomial" if len(self.distortion) > 5 else "plumb_bob"
        storage.write("distortion_model", "equidistant" if self.fisheye else pinhole)
        storage.write("distortion_coefficients", self.coefficients[None])
        write_bytes(Path(path), storage.releaseAndGetString().encode())

    @property
    def focal_px(self) -> float:
        """The mean of the two focal lengths."""
        return (self.fx + self.fy) / 2

    @cached_property
    def K(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1.0]])

    @cached_property
    def coefficients(self) -> Array:
        return np.array(self.distortion or (0.0,) * 4)

    def for_frame(self, width: int, height: int) -> "Camera":
        """This camera at a frame's resolution."""
        if not self.width or not self.height:
            # A real lens's axis is near the middle of its sensor.
            if max(abs(self.cx / width - 0.5), abs(self.cy / height - 0.5)) > 0.15:
                raise InputError(
                    f"The principal point ({self.cx:.0f}, {self.cy:.0f}) is far from the middle of "
                    f"the {width}×{height} frame, so the calibration may be for another "
                    "resolution. Give its width and height."
                )
            return self
        if (width, height) == (self.width, self.height):
            return self
        sx, sy = width / self.width, height / self.height
        if abs(sx / sy - 1) > 0.005:
            raise InputError(
                f"The calibration is for {self.width}×{self.height} and the frame is "
                f"{width}×{height}, another shape. Calibrate at the resolution in use."
            )
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return replace(
            self, fx=self.fx * sx, fy=self.fy * sy, cx=cx, cy=cy, width=width, height=height
        )

    def project(self, points: Array) -> Array:
        """(n, 3) points in the camera's frame to (n, 2) pixels."""
        points, zero = np.asarray(points, float), np.zeros(3)
        if self._is_ideal:
            return dehomogenise(points @ self.K.T)
        pixels = self._model.projectPoints(points[:, None], zero, zero, self.K, self.coefficients)
        return pixels[0].reshape(-1, 2)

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

    @property
    def _is_ideal(self) -> bool:
        return not self.fisheye and not any(self.distortion)

    @property
    def _model(self) -> Any:
        return cv2.fisheye if self.fisheye else cv2
