"""BOP's results file: one estimated pose a row. Its millimetres become metres here."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError, brief
from fs6d_edge.core.files import atomic
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.evaluation.bop import pose_from_bop

_COLUMNS = ["scene_id", "im_id", "obj_id", "score", "R", "t", "time"]


@dataclass(frozen=True)
class Result:
    """One estimated pose in one of a dataset's images."""

    scene: int
    image: int
    bop_id: int
    score: float
    pose: Rigid  # from the mesh file's frame to the camera's, in metres
    seconds: float  # for the whole image


def read_results(path: Path) -> list[Result]:
    """A file's rows, without its heading and its empty lines."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(
            f"Cannot read results {path}: {brief(error)}. Give a CSV file in UTF-8."
        ) from error
    results = []
    for number, row in enumerate(csv.reader(lines, skipinitialspace=True), start=1):
        cells = [cell.strip() for cell in row]
        if not any(cells) or _is_heading(cells):
            continue
        try:
            results.append(_from_cells(cells))
        except ValueError as error:
            raise InputError(
                f"Line {number} of {path} is not a BOP result. "
                f"Give {','.join(_COLUMNS)}, in that order."
            ) from error
    if not results:
        raise InputError(f"{path} holds no results. Write it again.")
    return results


def write_results(path: Path, results: list[Result]) -> None:
    """Write a file that BOP's toolkit can score."""
    with atomic(path) as scratch, scratch.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(_COLUMNS)
        writer.writerows(_as_cells(result) for result in results)


def _is_heading(cells: list[str]) -> bool:
    return [cell.lower() for cell in cells] == [name.lower() for name in _COLUMNS]


def _from_cells(cells: list[str]) -> Result:
    """Raises ValueError unless they are a result."""
    scene, image, bop_id, score, rotation, translation_mm, seconds = cells
    if not np.isfinite(float(score)):
        raise ValueError("the score is not finite")
    pose = pose_from_bop(rotation.split(), translation_mm.split())
    return Result(int(scene), int(image), int(bop_id), float(score), pose, float(seconds))


def _as_cells(result: Result) -> list[object]:
    rotation = _as_cell(result.pose.rotation)
    translation_mm = _as_cell(result.pose.translation * 1000)
    seconds = f"{result.seconds:.6f}"
    return [
        result.scene,
        result.image,
        result.bop_id,
        result.score,
        rotation,
        translation_mm,
        seconds,
    ]


def _as_cell(values: Array) -> str:
    return " ".join(f"{value:.9g}" for value in values.flat)
