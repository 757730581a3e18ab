"""From a bundle's predictions and the camera's poses to a label for each frame."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.labelling.sightings import Sighting
from fs6d_edge.labelling.solver import solve
from fs6d_edge.runtime.estimate import Estimate
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.runtime.view import View

# The solver passes over wrong poses, so it is given all that may be of the part.
_LEAST_PRESENCE = 0.2
# Frames that the network misses teach the most, but through a longer gap the part may be away.
_LONGEST_GAP = 12
# An instance is in view if more than this share of the frames have it, with more confidence.
_IN_VIEW_SHARE = 0.25
_IN_VIEW_CONFIDENCE = 0.5


@dataclass(frozen=True)
class Labels:
    """One part's poses through a recording, in a segment for each time that it lay still."""

    index: int  # of the object in the bundle
    segments: list[dict[int, Rigid]]  # by frame, the part's pose in the camera, in metres


def label_frames(
    pipeline: Pipeline,
    frames: Iterable[tuple[int, Array]],
    camera: Camera,
    board_poses: Mapping[int, Rigid],
    name: str | None = None,
    most_shift: float = math.inf,
) -> Labels:
    """Label the part called `name`, or else the one in view. `frames` are numbers and pixels.

    `board_poses` has T_camera_board, in metres, for each frame to use. Any fixed frame will do for
    the board's. `most_shift` is as for `solve`.
    """
    names = [part.name for part in pipeline.parts]
    if name is not None and name not in names:
        raise InputError(f"The bundle has no {name}. Give --object {' or '.join(names)}.")
    found = {
        number: _plausible_estimates(pipeline, View(rgb, camera))
        for number, rgb in frames
        if number in board_poses
    }
    index = _the_one_part(list(found.values()), names, name)
    part = pipeline.parts[index]

    # The solver works in diameters. It counts frames by their place among those in use.
    numbers = list(found)
    boards = [board_poses[number].scaled(1 / part.diameter_m) for number in numbers]
    sightings = _sightings(list(found.values()), boards, index)
    segments = []
    for segment in solve(sightings, part.unit_symmetry, most_shift):
        poses = {}
        for place in _with_short_gaps_filled(segment.agreeing.frames.tolist()):
            poses[numbers[place]] = part.from_unit_pose(boards[place] @ segment.T_board_object)
        segments.append(poses)
    return Labels(index, segments)


def _plausible_estimates(pipeline: Pipeline, view: View) -> list[Estimate]:
    estimates = pipeline.find(view, least_confidence=0)
    return [estimate for estimate in estimates if estimate.rating.presence > _LEAST_PRESENCE]


def _sightings(found: list[list[Estimate]], boards: list[Rigid], index: int) -> list[Sighting]:
    """Each frame's most confident estimate of the part, where it has one."""
    sightings = []
    for place, estimates in enumerate(found):
        own = [estimate for estimate in estimates if estimate.index == index]
        if own:
            sightings.append(Sighting(place, boards[place], own[0].pose))
    return sightings


def _with_short_gaps_filled(places: list[int]) -> list[int]:
    filled = places[:1]
    for earlier, later in itertools.pairwise(places):
        if later - earlier <= _LONGEST_GAP:
            filled.extend(range(earlier + 1, later))
        filled.append(later)
    return filled


def _the_one_part(found: list[list[Estimate]], names: list[str], name: str | None) -> int:
    """Its index in the bundle. An unlabelled instance would teach the detector to ignore it."""
    copies_by_frame = [_confident_copies(estimates) for estimates in found]
    totals = sum(copies_by_frame, Counter[int]())
    often = _IN_VIEW_SHARE * len(found)
    most_seen = max(range(len(names)), key=lambda index: totals[index])
    index = names.index(name) if name else most_seen

    frames_with_several = sum(copies[index] > 1 for copies in copies_by_frame)
    if frames_with_several > often:
        raise InputError(f"Several copies of {names[index]} are in view. Film one at a time.")
    others = [other for other, total in totals.items() if other != index and total > often]
    if others and not name:
        raise InputError(
            f"Both {names[index]} and {names[others[0]]} are in view. Say which with --object."
        )
    return index


def _confident_copies(estimates: list[Estimate]) -> Counter[int]:
    """How many of each object one frame surely holds."""
    return Counter(one.index for one in estimates if one.confidence > _IN_VIEW_CONFIDENCE)
