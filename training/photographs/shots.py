"""Which labelled frames to train on, and which to hold out."""

import itertools
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fs6d_edge.core.bop_files import reading
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.parts import Part
from fs6d_edge.evaluation.bop import DatasetImage, is_on_board, match_parts, read_split
from fs6d_edge.evaluation.same_part import require_same_parts

_STRETCHES, _MOST_HELD = 4, 200


@dataclass(frozen=True)
class Shot:
    frame: DatasetImage
    indices: dict[int, int]  # the bundle's index for each object that its dataset labels
    on_board: bool
    dataset: Path

    def __repr__(self) -> str:
        """Short, since a job's checkpoints are keyed on every shot's."""
        poses = b"".join(truth.pose.rows.tobytes() for truth in self.frame.truths)
        return f"Shot({self.frame.path}, {zlib.crc32(poses + self.frame.camera.K.tobytes())})"

    @property
    def objects(self) -> set[int]:
        return {self.indices[i] for i in self.frame.targets if i in self.indices}


def read_shots(
    datasets: Sequence[Path],
    splits: Sequence[str],
    parts: list[Part],
    listed: Path | None = None,
    sensor: str | None = None,
) -> list[Shot]:
    """`listed` is a text file of the image ids to use."""
    shots = []
    for dataset in datasets:
        # Each dataset needs only one of the splits.
        own = [split for split in splits if (dataset / split).is_dir()] or splits[:1]
        frames = [frame for split in own for frame in read_split(dataset, split, sensor)]
        indices, on_board = match_parts(parts, dataset, frames), is_on_board(dataset)
        shots += [shot for f in frames if (shot := Shot(f, indices, on_board, dataset)).objects]
    if unknown := [s for s in splits if not any((dataset / s).is_dir() for dataset in datasets)]:
        raise InputError(f"No dataset has the split {unknown[0]}. Check its spelling.")
    if listed is None:
        return shots
    with reading(listed):
        ids = {
            int(word) for word in listed.read_text(encoding="utf-8-sig").replace(",", " ").split()
        }
    if missing := ids - {shot.frame.image for shot in shots}:
        raise InputError(f"{listed} lists image {min(missing)}, which is not labelled. Remove it.")
    return [shot for shot in shots if shot.frame.image in ids]


def require_own_parts(bundle: Bundle, shots: list[Shot]) -> None:
    """Raise unless each dataset's models show that its labels are for the bundle's parts."""
    for dataset, indices in {shot.dataset: shot.indices for shot in shots}.items():
        require_same_parts(bundle, dataset, indices, needs_models=True)


def hold_out(shots: list[Shot], share: float) -> tuple[list[Shot], list[Shot]]:
    """To train on, and to test on. Neighbouring frames look alike, so whole stretches are held."""
    train, held = [], []
    for _, group in itertools.groupby(shots, lambda shot: shot.frame.path.parent):
        scene = list(group)
        count = int(len(scene) * share)
        stretches = max(1, min(_STRETCHES, count // 5))
        length = count // stretches
        starts = (int((k + 0.5) * len(scene) / stretches - length / 2) for k in range(stretches))
        chosen = {start + n for start in starts for n in range(length)}
        train += [shot for n, shot in enumerate(scene) if n not in chosen]
        held += [scene[n] for n in sorted(chosen)]
    return train, _spread(held, _MOST_HELD)


def limit(shots: list[Shot], most: int | None) -> list[Shot]:
    """At most so many frames for each object, spread evenly through the recordings."""
    if most is None:
        return shots
    chosen: set[int] = set()
    for index in set().union(*(shot.objects for shot in shots)):
        chosen.update(map(id, _spread([shot for shot in shots if index in shot.objects], most)))
    return [shot for shot in shots if id(shot) in chosen]


def _spread(shots: list[Shot], most: int) -> list[Shot]:
    count = min(most, len(shots))
    return [shots[k * len(shots) // count] for k in range(count)]
