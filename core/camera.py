"""A calibrated camera: OpenCV's pinhole model with lens distortion."""

import json
import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError, brief
from fs6d_edge.core.geometry import homogeneous

_MODELS = ("", "plumb_bob", "rational_polynomial")


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, with pixel centres at integers.

    `distortion` is in OpenCV's order: k1, k2, p1, p2, k3, and so on. With `width` and `height`,
    frames of the same shape at another resolution are handled, and any other shape is refused.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    width: int | None = None
    height: int | None = None

    def __post_init__(self) -> None:
        values = [self.fx, self.fy, self.cx, self.cy, *self.distortion]
        if not np.isfinite(values).all() or min(self.fx, self.fy) < 10:
            raise InputError(
                f"Intrinsics fx={self.fx}, fy={self.fy}, cx={self.cx}, cy={self.cy} are not those "
                "of a camera. Give finite values, in pixels."
            )
        if len(self.distortion) not in (0, 4, 5, 8, 12, 14):
            raise InputError(
                f"{len(self.distortion)} distortion coefficients fit no lens model. "
                "Give 4, 5, 8, 12 or 14, in OpenCV's order."
            )

    @classmethod
    def from_matrix(
        cls,
        K: Array,
        distortion: tuple[float, ...] = (),
        width: int | None = None,
        height: int | None = None,
    ) -> "Camera":
        K = np.asarray(K, float)
        if K.shape != (3, 3) or not np.allclose(
            [K[0, 1], K[1, 0], *K[2]], [0, 0, 0, 0, 1], atol=1e-6
        ):
            raise InputError("The camera matrix must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]].")
        fx, fy, cx, cy = K[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()
        return cls(fx, fy, cx, cy, distortion, width, height)

    @classmethod
    def from_field_of_view(cls, degrees: float, width: int, height: int) -> "Camera":
        """An ideal camera that sees `degrees` from left to right."""
        focal = width / 2 / math.tan(math.radians(degrees) / 2)
        return cls(focal, focal, (width - 1) / 2, (height - 1) / 2, (), width, height)

    @classmethod
    def load(cls, path: str | Path) -> "Camera":
        """Read an OpenCV calibration (YAML or XML) or BOP's camera.json."""
        path = Path(path)
        try:
            text = path.read_text(encoding="utf-8-sig")
            return _from_bop(text) if path.suffix.lower() == ".json" else _from_opencv(text)
        except InputError as error:
            raise InputError(f"Calibration {path}: {error}") from error
        except OSError as error:
            raise InputError(
                f"Cannot read calibration {path}: {brief(error)}. Check the path."
            ) from error
        except (ValueError, TypeError, SystemError, cv2.error) as error:
            raise InputError(
                f"Calibration {path} is damaged ({_parser_words(error)}). "
                "Save it again as OpenCV YAML or BOP's camera.json."
            ) from error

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
        zero = np.zeros(3)
        pixels = cv2.projectPoints(
            np.asarray(points, float), zero, zero, self.K, self.coefficients
        )[0]
        return pixels.reshape(-1, 2)

    def rays(self, pixels: Array) -> Array:
        """(n, 2) pixels to (n, 3) rays with z = 1. Approximate where distortion is strong."""
        points = np.asarray(pixels, float).reshape(-1, 1, 2)
        return homogeneous(cv2.undistortPoints(points, self.K, self.coefficients).reshape(-1, 2))


def _parser_words(error: BaseException) -> str:
    """OpenCV puts the line and the reason where a function's name belongs."""
    place = re.search(r"\((\d+)\): ([^'\n]+)", str(error.__cause__ or error))
    if place:
        return f"line {place[1]}: {place[2]}"
    return brief(error) if isinstance(error, ValueError) else "a value is missing or not a number"


def _from_bop(text: str) -> Camera:
    fields = json.loads(text)
    if missing := [key for key in ("fx", "fy", "cx", "cy") if key not in fields]:
        raise InputError(
            f"{', '.join(missing)} not found. BOP's camera.json has fx, fy, cx and cy."
        )
    if lens := [key for key in fields if "dist" in key.lower() or key in ("k1", "D", "coeffs")]:
        raise InputError(
            f"BOP's camera.json has no lens model, but this has {lens[0]}. Save it as OpenCV YAML."
        )
    fx, fy, cx, cy = (float(fields[key]) for key in ("fx", "fy", "cx", "cy"))
    width, height = (int(fields.get(key, 0)) or None for key in ("width", "height"))
    return Camera(fx, fy, cx, cy, (), width, height)


def _from_opencv(text: str) -> Camera:
    storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    names = storage.root().keys()

    def matrix(*spellings: str) -> Array:
        """OpenCV's samples and tutorials spell the keys differently."""
        found = [name for name in names if name.lower().replace("_", "") in spellings]
        if not found:
            raise InputError("it needs camera_matrix and distortion_coefficients (zeros for none).")
        return np.asarray(storage.getNode(found[0]).mat(), float)

    model = (
        "fisheye"
        if storage.getNode("fisheye_model").real()
        else storage.getNode("distortion_model").string()
    )
    if model not in _MODELS:
        raise InputError(
            f"the {model} lens model is not supported. Calibrate with OpenCV's standard model."
        )
    K = matrix("cameramatrix", "k", "mtx")
    distortion = matrix("distortioncoefficients", "distcoeffs", "distcoeff", "d", "dist")

    def side(key: str) -> int | None:
        node = storage.getNode(key)
        if not (node.empty() or node.isInt() or node.isReal()):
            raise InputError(f"{key} is not a number. Type it again, without quotes.")
        return int(node.real()) or None

    width, height = side("image_width"), side("image_height")
    return Camera.from_matrix(K, tuple(distortion.ravel().tolist()), width, height)
