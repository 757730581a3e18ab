"""Intrinsics as OpenCV, ROS and BOP write them."""

import re
from typing import Any, NamedTuple

from fs6d_edge.cameras.number_files import BARE, numbers
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError

# Keys and names are compared in lower case, without underscores.
_PINHOLE = ("plumbbob", "rationalpolynomial", "pinhole", "radtan", "opencv")
_FISHEYE = ("equidistant", "fisheye")
_IDEAL_MATRIX_KEYS = ("camk", BARE)  # BOP's and a bare matrix, which never come with distortion
_MATRIX_KEYS = ("cameramatrix", "k", "mtx", *_IDEAL_MATRIX_KEYS)
_DISTORTION_KEYS = ("distortioncoefficients", "distcoeffs", "distcoeff", "d", "dist")
_MODEL_KEYS = ("distortionmodel", "cameramodel", "model")
_PROJECTION_KEYS = ("projectionmatrix", "p", "newcameramatrix", "newcameramtx")
_PICTURE = r"(image|img|im|frame|camera|cam|calib|calibration)"
_WIDTH_KEY = re.compile(rf"{_PICTURE}?(width|w|cols|resolutionx|resx)")
_HEIGHT_KEY = re.compile(rf"{_PICTURE}?(height|h|rows|resolutiony|resy)")
_SIZE_KEY = re.compile(rf"{_PICTURE}(size|dim|dims|dimensions?|res)|{_PICTURE}?resolution|dim")
_SHAPE_KEY = re.compile(rf"{_PICTURE}shape")  # numpy's order, with the height first


class Readout(NamedTuple):
    """How ROS says that the sensor is read: cut to a window, and then binned."""

    window: tuple[int, ...] | None  # x, y, width and height
    binning: tuple[int, int]  # across and down


def camera_arguments(fields: dict[str, Any]) -> dict[str, Any]:
    """What Camera.from_matrix takes, from the fields of a calibration file."""
    K = _camera_matrix(fields)
    distortion = _distortion(fields)
    width, height = _size(fields)
    return {
        "K": K,
        "distortion": distortion,
        "width": width,
        "height": height,
        "fisheye": _is_fisheye(fields, distortion),
        "projection": _projection(fields),
    }


def sensor_readout(fields: dict[str, Any]) -> Readout:
    """From ROS's roi and binning, in which zeros mean the whole sensor and no binning."""
    across = _whole(fields.get("binningx", 0)) or 1
    down = _whole(fields.get("binningy", 0)) or 1
    return Readout(_window(fields), (across, down))


def focals_and_centre(K: Array) -> tuple[float, float, float, float]:
    """fx, fy, cx and cy of a camera matrix, or of a projection matrix."""
    return float(K[0, 0]), float(K[1, 1]), float(K[0, 2]), float(K[1, 2])


def _camera_matrix(fields: dict[str, Any]) -> Array:
    key = _first(fields, _MATRIX_KEYS)
    if key is not None:
        K = numbers(fields[key])
    elif fields.keys() >= {"fx", "fy", "cx", "cy"}:
        fx, fy, cx, cy = (float(fields[name]) for name in ("fx", "fy", "cx", "cy"))
        K = numbers([fx, 0, cx, 0, fy, cy, 0, 0, 1])
    else:
        raise InputError("it needs camera_matrix, or fx, fy, cx and cy. Check that it is complete.")
    if K.size != 9:
        raise InputError(f"its matrix has {K.size} numbers. Give the nine of a 3×3 camera matrix.")
    return K.reshape(3, 3)


def _distortion(fields: dict[str, Any]) -> tuple[float, ...]:
    key = _first(fields, _DISTORTION_KEYS)
    if key is not None:
        return tuple(numbers(fields[key]).tolist())
    matrix_key = _first(fields, _MATRIX_KEYS)
    if matrix_key is not None and matrix_key not in _IDEAL_MATRIX_KEYS:
        raise InputError("it needs distortion_coefficients. Add them, as zeros for none.")
    for name in fields:
        if "dist" in name or name in ("k1", "coeffs"):
            raise InputError(f"{name} is not understood. Give distortion_coefficients instead.")
    return ()


def _window(fields: dict[str, Any]) -> tuple[int, ...] | None:
    roi = fields.get("roi")
    # A list under this name is OpenCV's valid area after undistortion, which cuts nothing.
    if not isinstance(roi, dict) or "data" in roi:
        return None
    window = tuple(_whole(roi.get(key, 0)) for key in ("x_offset", "y_offset", "width", "height"))
    return window if any(window) else None


def _first(fields: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((key for key in keys if key in fields), None)


def _size(fields: dict[str, Any]) -> tuple[int, int] | tuple[None, None]:
    """The width and height, under whichever keys state them. Zero states nothing."""
    widths = set()
    heights = set()
    for key, value in fields.items():
        if _WIDTH_KEY.fullmatch(key):
            widths.add(_whole(value))
        elif _HEIGHT_KEY.fullmatch(key):
            heights.add(_whole(value))
        elif _SIZE_KEY.fullmatch(key):
            width, height = _sides(value)
            widths.add(width)
            heights.add(height)
        elif _SHAPE_KEY.fullmatch(key):
            height, width = _sides(numbers(value).tolist()[:2])
            widths.add(width)
            heights.add(height)
    widths.discard(0)
    heights.discard(0)
    if not widths and not heights:
        return None, None
    if len(widths) != 1 or len(heights) != 1:
        raise InputError(
            f"it states the widths {sorted(widths)} and the heights {sorted(heights)}. "
            "Give one of each."
        )
    return widths.pop(), heights.pop()


def _sides(value: Any) -> list[int]:
    if isinstance(value, dict) and "width" in value:
        value = [value["width"], value["height"]]
    if isinstance(value, str):
        value = re.sub("[x×()]", " ", value)
    sides = [_whole(side) for side in numbers(value)]
    if len(sides) != 2:
        raise InputError("its size is not two numbers. Give image_width and image_height.")
    return sides


def _whole(value: Any) -> int:
    number = float(value)
    if not (number.is_integer() and number >= 0):
        raise InputError(f"it has {number} in a size. Give a whole number of pixels.")
    return int(number)


def _projection(fields: dict[str, Any]) -> tuple[float, ...] | None:
    key = _first(fields, _PROJECTION_KEYS)
    if key is None:
        return None
    matrix = numbers(fields[key]).reshape(3, -1)
    fx = matrix[0, 0]
    if fx <= 1:  # drivers that rectify nothing leave zeros or the identity here
        return None
    return focals_and_centre(matrix)


def _is_fisheye(fields: dict[str, Any], distortion: tuple[float, ...]) -> bool:
    models = [fields[key].strip() for key in _MODEL_KEYS if isinstance(fields.get(key), str)]
    if "fisheyemodel" in fields:  # as OpenCV's calibration sample writes it
        models.append("fisheye" if float(fields["fisheyemodel"]) else "plumb_bob")
    names = {model.lower().replace("_", ""): model for model in models if model}
    for name, as_written in names.items():
        if name not in _PINHOLE + _FISHEYE:
            raise InputError(
                f"the {as_written!r} lens model is not supported. Calibrate as plumb_bob, "
                "rational_polynomial or equidistant, or with `fs6d-edge calibrate`."
            )
    if not names and len(distortion) == 4 and any(distortion):
        raise InputError(
            "four coefficients may be a fisheye's or a pinhole's. "
            "Add distortion_model: equidistant, or distortion_model: plumb_bob."
        )
    return any(name in _FISHEYE for name in names)
