"""Which of a bundle's parts each of a dataset's objects is: by name, by id, or by size."""

from pathlib import Path
from typing import Any

from fs6d_edge.core.errors import InputError
from fs6d_edge.core.parts import Part
from fs6d_edge.evaluation.bop import DatasetImage
from fs6d_edge.meshes.bop_models import models_folder, read_models_info

# As a share of the diameter. A dataset's thinned or resampled meshes differ by less.
_SIZE_TOLERANCE = 0.02

ModelsInfo = dict[int, dict[str, Any]]  # each object's entry in models_info.json


def match_parts(parts: list[Part], dataset: Path, frames: list[DatasetImage]) -> dict[int, int]:
    """The bundle's index for each of the dataset's objects that it holds."""
    models = models_folder(dataset)
    info = read_models_info(models) if (models / "models_info.json").exists() else {}
    own_ids = [part.bop_id for part in parts if part.bop_id is not None]
    present = sorted(_objects_in(frames) or info or own_ids)

    known = _by_name_or_id(parts, info)
    if len(present) == 1 and present[0] not in known:
        known = _by_size(parts, info, present[0])
    matched = {bop_id: known[bop_id] for bop_id in present if bop_id in known}
    if not matched:
        names = ", ".join(part.name for part in parts)
        raise InputError(
            f"None of {names} matches an object of {dataset} "
            f"(ids {present}) by id or size. Onboard from the dataset's models folder."
        )

    # Ids repeat between datasets, and labels for another mesh would teach wrong poses.
    for bop_id, index in matched.items():
        part = parts[index]
        if not _may_be_as_large(part, info, bop_id):
            raise InputError(
                f"Object {bop_id} of {dataset} is {info[bop_id]['diameter']:.1f} mm across and "
                f"the bundle's {part.name} is {part.diameter_m * 1000:.1f} mm. "
                "Onboard from the dataset's models folder."
            )
    return matched


def _objects_in(frames: list[DatasetImage]) -> set[int]:
    labelled = {truth.bop_id for frame in frames for truth in frame.truths}
    return labelled or {bop_id for frame in frames for bop_id in frame.targets}


def _by_name_or_id(parts: list[Part], info: ModelsInfo) -> dict[int, int]:
    """Where the two disagree, the name decides."""
    known = {part.bop_id: index for index, part in enumerate(parts) if part.bop_id is not None}
    index_by_name = {part.name: index for index, part in enumerate(parts)}
    for bop_id, entry in info.items():
        if entry.get("name") in index_by_name:
            known[bop_id] = index_by_name[entry["name"]]
    return known


def _by_size(parts: list[Part], info: ModelsInfo, bop_id: int) -> dict[int, int]:
    """A dataset's only object is the only part that has its size, and no id of its own."""
    fitting = [
        index
        for index, part in enumerate(parts)
        if part.bop_id is None and _may_be_as_large(part, info, bop_id)
    ]
    return {bop_id: fitting[0]} if len(fitting) == 1 else {}


def _may_be_as_large(part: Part, info: ModelsInfo, bop_id: int) -> bool:
    """True too if the dataset states no diameter."""
    stated_mm = info.get(bop_id, {}).get("diameter")
    if stated_mm is None:
        return True
    return abs(stated_mm / 1000 / part.diameter_m - 1) <= _SIZE_TOLERANCE
