"""From a bundle's predictions and the camera's poses to a label for each frame."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.geometry import rigid
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.labelling.solver import Sighting, solve
from fs6d_edge.runtime.estimate import Estimate
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.runtime.view import View

_LEAST_PRESENCE = 0.2
# Frames that the network misses teach the most, but through a longer gap the part may be away.
_LONGEST_GAP = 12


@dataclass(frozen=True)
class Labels:
    index: int  # of the object in the bundle
    segments: list[dict[int, Rigid]]  # the part's pose in each frame's camera, in metres


def label_frames(
    pipeline: Pipeline,
    frames: Iterable[tuple[int, Array]],
    camera: Camera,
    board_poses: Mapping[int, Array],
    name: str | None = None,
    most_shift: float = math.inf,
) -> Labels:
    """`frames` are numbers and pixels; `board_poses` may be to any fixed frame, in metres.

    `most_shift` is as for `solve`.
    """
    names = [part.name for part in pipeline.parts]
    if name not in (None, *names):
        raise InputError(f"The bundle has no {name}. Give --object {' or '.join(names)}.")
    found = {
        number: [
            r for r in pipeline.find(View(rgb, camera), 0) if r.rating.presence > _LEAST_PRESENCE
        ]
        for number, rgb in frames
        if number in board_poses
    }
    index = _the_one_part(found, names, name)
    part, order = pipeline.parts[index], list(found)
    boards = {n: rigid(T[:3, :3], T[:3, 3] / part.diameter_m) for n, T in board_poses.items()}
    sightings = [
        Sighting(place, boards[number], own[0].pose.as_matrix())
        for place, number in enumerate(order)
        if (own := [r for r in found[number] if r.index == index])
    ]
    segments = []
    for segment in solve(sightings, part.unit_symmetry, most_shift):
        ends = zip(segment.agreeing, [*segment.agreeing[1:], segment.agreeing[-1] + 1], strict=True)
        places = [p for a, b in ends for p in range(a, b if b - a <= _LONGEST_GAP else a + 1)]
        poses = {order[p]: boards[order[p]] @ segment.T_board_object for p in places}
        segments.append({n: part.from_unit_pose(Rigid.from_matrix(T)) for n, T in poses.items()})
    return Labels(index, segments)


def _the_one_part(found: dict[int, list[Estimate]], names: list[str], name: str | None) -> int:
    """An unlabelled instance would teach the detector to ignore it."""
    sure = [[r.index for r in rated if r.confidence > 0.5] for rated in found.values()]
    counts = Counter(index for indices in sure for index in indices)
    index = names.index(name) if name else max(range(len(names)), key=counts.__getitem__)
    if np.sum([indices.count(index) > 1 for indices in sure]) > len(sure) / 4:
        raise InputError(f"Several copies of {names[index]} are in view. Film one at a time.")
    if not name and (others := [i for i in counts if i != index and counts[i] > len(sure) / 4]):
        raise InputError(
            f"Both {names[index]} and {names[others[0]]} are in view. Say which with --object."
        )
    return index
