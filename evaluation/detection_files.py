"""BOP's detection files: boxes from someone else's detector."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from fs6d_edge.core.bop_files import read_json, reading
from fs6d_edge.core.errors import InputError
from fs6d_edge.evaluation.bop import box_from_bop
from fs6d_edge.runtime.detection import Detection

Boxes = Mapping[tuple[int, int], list[Detection]]  # by scene and image, best first


def read_detections(path: Path, indices: dict[int, int]) -> Boxes:
    """Those of the bundle's objects. `indices` is from `match_parts`."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give --boxes detector, truth or a JSON file.")
    boxes = defaultdict(list)
    with reading(path):
        for row in sorted(read_json(path), key=lambda row: -float(row["score"])):
            box = box_from_bop(np.asarray_chkfinite(row["bbox"], float))
            index = indices.get(int(row["category_id"]))
            if index is not None and box is not None:
                scene_and_image = (int(row["scene_id"]), int(row["image_id"]))
                boxes[scene_and_image].append(Detection(index, box, float(row["score"])))
    if not boxes:
        raise InputError(
            f"{path} has no box of the bundle's objects. Check that it is for this dataset."
        )
    return boxes
