"""Manifests of earlier formats, as the next format would have written them."""

import re
from typing import Any

Json = dict[str, Any]


def from_format_1(manifest: Json) -> Json:
    """Format 1 had one size of network, and held its self-test as the text of a table."""
    notes = manifest["notes"]
    changes = {
        "size": "original",
        "detector_focal_px": None,
        "sigma_gains": [[1.0, 1.0, 1.0]] * len(manifest["objects"]),
        "self_test": _self_test(notes["self_test"]),
    }
    return manifest | {"format": 2, "notes": notes | changes}


def _self_test(text: Json) -> Json:
    # As in "Of the 531 poses with confidence over 0.5, 93% are right."
    numbers = [int(digits) for digits in re.findall(r"\d+", text["confidence"])]
    reported, *_, percent_right = numbers
    return {
        "bands": [_band(*row) for row in text["rows"]],
        "reported": reported,
        "reported_right": round(reported * percent_right / 100),
    }


def _band(
    name: str,
    distances_m: str,
    hidden: str,
    instances: str,
    percent_right: str,
    sideways_mm: str,
    depth_mm: str,
    angle_deg: str,
) -> Json:
    """From the cells of one row of the table."""
    near_m, far_m = distances_m.split("-")
    medians = None
    if sideways_mm != "-":
        medians = {
            "sideways_m": float(sideways_mm) / 1000,
            "depth_m": float(depth_mm) / 1000,
            "angle_deg": float(angle_deg),
        }
    return {
        "object": name,
        "near_m": float(near_m),
        "far_m": float(far_m),
        "hidden": not hidden.startswith("under"),
        "instances": int(instances),
        "right": round(int(instances) * int(percent_right) / 100),
        "medians": medians,
    }
