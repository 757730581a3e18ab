"""BOP's results file: one estimated pose a row."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fs6d_edge.core.errors import InputError, brief
from fs6d_edge.core.files import atomic
from fs6d_edge.core.rigid import Rigid

_COLUMNS = ["scene_id", "im_id", "obj_id", "score", "R", "t", "time"]


@dataclass(frozen=True)
class Result:
    scene: int
    image: int
    bop_id: int
    score: float
    pose: Rigid  # from the mesh file's frame to the camera's, in metres
    seconds: float  # for the whole image


def read_results(path: Path) -> list[Result]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(
            f"Cannot read results {path}: {brief(error)}. Give a CSV file in UTF-8."
        ) from error
    results = []
    for number, row in enumerate(csv.reader(lines, skipinitialspace=True), 1):
        cells = [cell.strip() for cell in row]
        if not any(cells) or [cell.lower() for cell in cells] == [c.lower() for c in _COLUMNS]:
            continue
        try:
            scene, image, bop_id, score, R, t, seconds = cells
            pose = Rigid.from_parts(
                np.array(R.split(), float).reshape(3, 3),
                np.array(t.split(), float).reshape(3) / 1000,
            )
            np.asarray_chkfinite([*pose.rows.flat, float(score)])
            results.append(
                Result(int(scene), int(image), int(bop_id), float(score), pose, float(seconds))
            )
        except ValueError as error:
            raise InputError(
                f"Line {number} of {path} is not a BOP result. "
                f"Give {','.join(_COLUMNS)}, in that order."
            ) from error
    if not results:
        raise InputError(f"{path} holds no results. Write it again.")
    return results


def write_results(path: Path, results: list[Result]) -> None:
    with atomic(path) as scratch, scratch.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(_COLUMNS)
        for r in results:
            R, t = (
                " ".join(f"{value:.9g}" for value in values)
                for values in (r.pose.rotation.flat, r.pose.translation * 1000)
            )
            writer.writerow([r.scene, r.image, r.bop_id, r.score, R, t, f"{r.seconds:.6f}"])
