"""Intrinsics as OpenCV, ROS and BOP write them."""

from typing import Any

from fs6d_edge.core.errors import InputError
from fs6d_edge.core.number_files import BARE, numbers

_PINHOLE = ("plumbbob", "rationalpolynomial", "pinhole", "radtan", "opencv")
_FISHEYE = ("equidistant", "fisheye")
_MATRIX_KEYS = ("cameramatrix", "k", "mtx", "camk", BARE)
_DISTORTION_KEYS = ("distortioncoefficients", "distcoeffs", "distcoeff", "d", "dist")
_MODEL_KEYS = ("distortionmodel", "cameramodel", "model")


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
    width, height = (_side(fields, name) for name in ("width", "height"))
    return {
        "K": K.reshape(3, 3), "distortion": distortion, "width": width, "height": height,
        "fisheye": _is_fisheye(fields, distortion),
    }  # fmt: skip


def _first(fields: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((key for key in keys if key in fields), None)


def _side(fields: dict[str, Any], name: str) -> int | None:
    key = _first(fields, (f"image{name}", name))
    if key is None:
        return None
    side = float(fields[key])
    if not (side.is_integer() and side >= 0):
        raise InputError(f"its {name} is {side}. Give a whole number of pixels.")
    return int(side) or None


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
