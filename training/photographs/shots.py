"""Which labelled frames to train on, and which to hold out."""

import itertools
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from fs6d_edge.core.bop_files import reading
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.parts import Part
from fs6d_edge.evaluation.bop import DatasetImage, is_on_board, read_split
from fs6d_edge.evaluation.part_matching import match_parts
from fs6d_edge.evaluation.same_part import require_same_parts

# Each scene's held-out frames lie in up to so many stretches, of at least so many frames.
_MOST_STRETCHES = 4
_LEAST_STRETCH_FRAMES = 5
# More would take longer to score, and say no more.
_MOST_HELD = 200

Item = TypeVar("Item")


@dataclass(frozen=True)
class Shot:
    """One labelled photograph."""

    frame: DatasetImage
    indices: dict[int, int]  # the bundle's index for each object that its dataset labels
    on_board: bool  # whether the parts were filmed on the printed board
    dataset: Path

    def __repr__(self) -> str:
        """Short, since a job's checkpoints are keyed on every shot's."""
        poses = b"".join(truth.pose.rows.tobytes() for truth in self.frame.truths)
        return f"Shot({self.frame.path}, {zlib.crc32(poses + self.frame.camera.K.tobytes())})"

    @property
    def objects(self) -> set[int]:
        """The bundle's index for each object that is to be found in it."""
        return {self.indices[bop_id] for bop_id in self.frame.targets if bop_id in self.indices}

    @property
    def split_folder(self) -> Path:
        """BOP's images are at SPLIT/SCENE/SENSOR/IMAGE."""
        return self.frame.path.parents[2]


def objects_in(shots: list[Shot]) -> set[int]:
    """The bundle's index for each object that any of them shows."""
    return {index for shot in shots for index in shot.objects}


def read_shots(
    datasets: Sequence[Path],
    splits: Sequence[str],
    parts: list[Part],
    listed: Path | None = None,
    sensor: str | None = None,
) -> list[Shot]:
    """The frames that show any of `parts`. `listed` is a text file of the image ids to use."""
    shots = []
    for dataset in datasets:
        shots += _read_dataset(dataset, splits, parts, sensor)
    for split in splits:
        if not any((dataset / split).is_dir() for dataset in datasets):
            raise InputError(f"No dataset has the split {split}. Check its spelling.")
    return shots if listed is None else _only_listed(shots, listed)


def _read_dataset(
    dataset: Path, splits: Sequence[str], parts: list[Part], sensor: str | None
) -> list[Shot]:
    # It needs only one of the splits. If it has none, reading the first says what is wrong.
    own_splits = [split for split in splits if (dataset / split).is_dir()] or splits[:1]
    frames = [frame for split in own_splits for frame in read_split(dataset, split, sensor)]
    indices = match_parts(parts, dataset, frames)
    on_board = is_on_board(dataset)
    shots = [Shot(frame, indices, on_board, dataset) for frame in frames]
    return [shot for shot in shots if shot.objects]


def _only_listed(shots: list[Shot], listed: Path) -> list[Shot]:
    with reading(listed):
        words = listed.read_text(encoding="utf-8-sig").replace(",", " ").split()
        images = {int(word) for word in words}
    missing = images - {shot.frame.image for shot in shots}
    if missing:
        raise InputError(f"{listed} lists image {min(missing)}, which is not labelled. Remove it.")
    return [shot for shot in shots if shot.frame.image in images]


def require_own_parts(bundle: Bundle, shots: list[Shot]) -> None:
    """Raise unless each dataset's models show that its labels are for the bundle's parts."""
    indices_by_dataset = {shot.dataset: shot.indices for shot in shots}
    for dataset, indices in indices_by_dataset.items():
        require_same_parts(bundle, dataset, indices, needs_models=True)


def hold_out(shots: list[Shot], share: float) -> tuple[list[Shot], list[Shot]]:
    """To train on, and to test on. Neighbouring frames look alike, so whole stretches are held."""
    training = []
    held = []
    for _, group in itertools.groupby(shots, lambda shot: shot.frame.path.parent):
        scene = list(group)
        held_places = _held_places(len(scene), share)
        for place, shot in enumerate(scene):
            if place in held_places:
                held.append(shot)
            else:
                training.append(shot)
    return training, _spread(held, _MOST_HELD)


def _held_places(frames: int, share: float) -> set[int]:
    """Stretches of one length, each in the middle of an equal part of a scene."""
    wanted = int(frames * share)
    stretches = max(1, min(_MOST_STRETCHES, wanted // _LEAST_STRETCH_FRAMES))
    length = wanted // stretches
    places: set[int] = set()
    for stretch in range(stretches):
        middle = (stretch + 0.5) * frames / stretches
        start = int(middle - length / 2)
        places.update(range(start, start + length))
    return places


def limit(shots: list[Shot], most: int | None) -> list[Shot]:
    """At most so many frames for each object, spread evenly through the recordings."""
    if most is None:
        return shots
    chosen: set[int] = set()
    for index in objects_in(shots):
        places = [place for place, shot in enumerate(shots) if index in shot.objects]
        chosen.update(_spread(places, most))
    return [shots[place] for place in sorted(chosen)]


def _spread(items: list[Item], most: int) -> list[Item]:
    """At most so many, at even steps."""
    count = min(most, len(items))
    return [items[step * len(items) // count] for step in range(count)]
