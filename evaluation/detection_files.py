"""BOP's detection files: boxes from someone else's detector."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from fs6d_edge.core.bop_files import read_json, reading
from fs6d_edge.core.errors import InputError
from fs6d_edge.runtime.detection import Detection

Boxes = Mapping[tuple[int, int], list[Detection]]  # by scene and image, best first


def read_detections(path: Path, indices: dict[int, int]) -> Boxes:
    """Those of the bundle's objects. `indices` is from bop.match_parts."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give --boxes detector, truth or a JSON file.")
    boxes = defaultdict(list)
    with reading(path):
        for row in sorted(read_json(path), key=lambda row: -float(row["score"])):
            x, y, width, height = np.asarray_chkfinite(row["bbox"], float)
            if (index := indices.get(int(row["category_id"]))) is not None and min(
                width, height
            ) > 0:
                found = Detection(
                    index, np.array([x, y, x + width, y + height]), float(row["score"])
                )
                boxes[int(row["scene_id"]), int(row["image_id"])].append(found)
    if not boxes:
        raise InputError(
            f"{path} has no box of the bundle's objects. Check that it is for this dataset."
        )
    return boxes
