"""A BOP dataset's folder of models: each mesh with its id and symmetries, in millimetres."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fs6d_edge.core.bop_files import read_json, reading
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.parts import Mesh, Part
from fs6d_edge.core.symmetry import Symmetry
from fs6d_edge.meshes.loading import load_part

MODEL_FOLDERS = ("models_eval", "models", "models_cad")


def models_folder(dataset: Path) -> Path:
    """The points to score with. T-LESS has no folder called models."""
    for name in MODEL_FOLDERS:
        if (dataset / name).is_dir():
            return dataset / name
    return dataset / "models"


def read_models_info(folder: Path) -> dict[int, dict[str, Any]]:
    """Each object's entry, checked in all that is used of it."""
    path = folder / "models_info.json"
    with reading(path):
        info = {int(key): entry for key, entry in read_json(path).items()}
        for bop_id, entry in info.items():
            _check_entry(bop_id, entry)
    return info


def model_path(folder: Path, bop_id: int) -> Path:
    """Where a models folder keeps an object's mesh."""
    return folder / f"obj_{bop_id:06d}.ply"


def load_model(path: Path, units: str | None) -> tuple[Part, Mesh]:
    """Any mesh. One in a BOP models folder gets its id and symmetries, and is in millimetres."""
    folder = path.parent
    info = read_models_info(folder) if (folder / "models_info.json").exists() else {}
    bop_id = next((key for key in info if model_path(folder, key) == path), None)
    if bop_id is None:
        return load_part(path, units)
    if units not in (None, "mm"):
        raise InputError(
            f"{path} is a BOP model, in mm, but --units is {units}. Leave --units out."
        )
    part, mesh = load_part(path, "mm")
    return replace(part, bop_id=bop_id, symmetry=Symmetry.from_bop(info[bop_id])), mesh


def _check_entry(bop_id: int, entry: dict[str, Any]) -> None:
    diameter = entry.get("diameter", 1)
    if type(diameter) not in (int, float) or not 0 < diameter < math.inf:
        raise ValueError(f"object {bop_id}'s diameter is {diameter!r}, not a positive number")
    if not isinstance(entry.get("name", ""), str):
        raise ValueError(f"object {bop_id}'s name is not text")
    # Making a table raises if the symmetries are malformed.
    np.asarray_chkfinite(Symmetry.from_bop(entry).as_table(steps=2))
