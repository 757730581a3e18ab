"""Intrinsics as OpenCV, ROS and BOP write them."""

import re
from typing import Any

from fs6d_edge.cameras.number_files import BARE, numbers
from fs6d_edge.core.errors import InputError

_PINHOLE = ("plumbbob", "rationalpolynomial", "pinhole", "radtan", "opencv")
_FISHEYE = ("equidistant", "fisheye")
_MATRIX_KEYS = ("cameramatrix", "k", "mtx", "camk", BARE)
_DISTORTION_KEYS = ("distortioncoefficients", "distcoeffs", "distcoeff", "d", "dist")
_MODEL_KEYS = ("distortionmodel", "cameramodel", "model")
_PROJECTION_KEYS = ("projectionmatrix", "p", "newcameramatrix", "newcameramtx")
_PICTURE = r"(image|img|im|frame|camera|cam|calib|calibration)"
_WIDTH_KEY = re.compile(rf"{_PICTURE}?(width|w|cols|resolutionx|resx)")
_HEIGHT_KEY = re.compile(rf"{_PICTURE}?(height|h|rows|resolutiony|resy)")
_SIZE_KEY = re.compile(rf"{_PICTURE}(size|dim|dims|dimensions?|res)|{_PICTURE}?resolution|dim")
_SHAPE_KEY = re.compile(rf"{_PICTURE}shape")  # numpy's order, with the height first


def camera_arguments(fields: dict[str, Any]) -> dict[str, Any]:
    """What Camera.from_matrix takes, from the fields of a calibration file."""
    key, lens = _first(fields, _MATRIX_KEYS), _first(fields, _DISTORTION_KEYS)
    if key is not None:
        K = numbers(fields[key])
    elif fields.keys() >= {"fx", "fy", "cx", "cy"}:
        fx, fy, cx, cy = (float(fields[name]) for name in ("fx", "fy", "cx", "cy"))
        K = numbers([fx, 0, cx, 0, fy, cy, 0, 0, 1])
    else:
        raise InputError("it needs camera_matrix, or fx, fy, cx and cy. Check that it is complete.")
    if K.size != 9:
        raise InputError(f"its matrix has {K.size} numbers. Give the nine of a 3×3 camera matrix.")
    if lens is None:
        if key not in (None, BARE, "camk"):
            raise InputError("it needs distortion_coefficients. Add them, as zeros for none.")
        if odd := [name for name in fields if "dist" in name or name in ("k1", "coeffs")]:
            raise InputError(f"{odd[0]} is not understood. Give distortion_coefficients instead.")
    distortion = tuple(numbers(fields[lens]).tolist()) if lens else ()
    width, height = _size(fields)
    return {
        "K": K.reshape(3, 3),
        "distortion": distortion,
        "width": width,
        "height": height,
        "fisheye": _is_fisheye(fields, distortion),
        "projection": _projection(fields),
    }


def sensor_window(fields: dict[str, Any]) -> tuple[tuple[int, ...] | None, tuple[int, int]]:
    """ROS's roi as x, y, width and height, if there is one, and its binning across and down."""
    binning = (_whole(fields.get("binningx", 0)) or 1, _whole(fields.get("binningy", 0)) or 1)
    roi = fields.get("roi")
    # A list under this name is OpenCV's valid area after undistortion, which cuts nothing.
    if not isinstance(roi, dict) or "data" in roi:
        return None, binning
    window = tuple(_whole(roi.get(key, 0)) for key in ("x_offset", "y_offset", "width", "height"))
    return (window if any(window) else None), binning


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
    P = numbers(fields[key]).reshape(3, -1)
    if P[0, 0] <= 1:  # drivers that rectify nothing leave zeros or the identity here
        return None
    return tuple(P[[0, 1, 0, 1], [0, 1, 2, 2]].tolist())


def _is_fisheye(fields: dict[str, Any], distortion: tuple[float, ...]) -> bool:
    models = [fields[key].strip() for key in _MODEL_KEYS if isinstance(fields.get(key), str)]
    if "fisheyemodel" in fields:  # as OpenCV's calibration sample writes it
        models.append("fisheye" if float(fields["fisheyemodel"]) else "plumb_bob")
    names = {model.lower().replace("_", ""): model for model in models if model}
    if unknown := [model for name, model in names.items() if name not in _PINHOLE + _FISHEYE]:
        raise InputError(
            f"the {unknown[0]!r} lens model is not supported. Calibrate as plumb_bob, "
            "rational_polynomial or equidistant, or with `fs6d-edge calibrate`."
        )
    if not names and len(distortion) == 4 and any(distortion):
        raise InputError(
            "four coefficients may be a fisheye's or a pinhole's. "
            "Add distortion_model: equidistant, or distortion_model: plumb_bob."
        )
    return any(name in _FISHEYE for name in names)
