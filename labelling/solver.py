"""The part's pose on the board between moves, if the views can be trusted. In diameters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fs6d_edge.core.errors import InputError
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.symmetry import Symmetry
from fs6d_edge.labelling.moves import between_moves
from fs6d_edge.labelling.sightings import Sighting, Sightings

_LEAST_VIEWS = 8
_LEAST_SPREAD_DEG = 20.0
# A view agrees with a pose within so many of its usual errors, and this share of them must.
_MOST_MISFIT = 4.0
_LEAST_AGREEMENT = 0.5
# The share by which the part and the board may disagree on distances, whichever is trusted.
_MOST_SCALE_ERROR = 0.025
# What a board of doubtful size may add to a label's error. A pose is right within 0.1.
MOST_SHIFT = 0.03
# That error grows with distance, so it is judged at this percentile of the views' distances.
_FAR_PERCENTILE = 90


@dataclass(frozen=True)
class Segment:
    """A stretch of frames through which the part lay still."""

    T_board_object: Rigid
    agreeing: Sightings


def solve(
    sightings: Sequence[Sighting], symmetry: Symmetry, most_shift: float = math.inf
) -> list[Segment]:
    """`sightings` are in order of time. Raises InputError if they cannot be trusted.

    Labels take their scale from the board. Where that may be misprinted, `most_shift` is how far
    they may lie from the distance that the part's own size gives.
    """
    if len(sightings) < _LEAST_VIEWS:
        raise InputError(
            f"The part was found in {len(sightings)} usable frames, and {_LEAST_VIEWS} are needed. "
            "Film it from nearer and for longer, or check the bundle."
        )
    segments = _segments(Sightings.gather(sightings, symmetry))
    agreed = sum(len(segment.agreeing) for segment in segments)
    if agreed < _LEAST_AGREEMENT * len(sightings):
        raise InputError(
            f"The views disagree: only {agreed} of {len(sightings)} fit a part that lies still. "
            "Fix the part to the board, use one copy, and check the intrinsics."
        )
    segments = [one for one in segments if one.agreeing.spread_deg() >= _LEAST_SPREAD_DEG]
    if not segments:
        raise InputError(
            f"The camera moved under {_LEAST_SPREAD_DEG:.0f}° around the part, which cannot fix "
            "its distance. Walk the camera around it."
        )
    _require_same_scale(segments, most_shift)
    return segments


def _segments(views: Sightings) -> list[Segment]:
    segments = []
    for stretch in between_moves(views):
        pose = stretch.consensus()
        agreeing = stretch[stretch.misfits(pose) < _MOST_MISFIT]
        if len(agreeing) >= _LEAST_VIEWS:
            segments.append(Segment(pose, agreeing))
    return segments


def _require_same_scale(segments: list[Segment], most_shift: float) -> None:
    """No picture tells a misprinted board from a bundle that leans in depth, so neither is mended.

    A wrong scale moves each label along its line of sight, by that share of its distance.
    """
    by_board: list[float] = []
    by_part: list[float] = []
    for segment in segments:
        views = segment.agreeing
        by_board.extend(views.distances_to(segment.T_board_object.translation))
        by_part.extend(views.distances_to(views.T_board_object.translation))
    error = float(np.median(np.divide(by_part, by_board))) - 1
    shift = abs(error) * float(np.percentile(by_board, _FAR_PERCENTILE))
    cause = (
        f"The part and the board disagree on distances by {error:+.1%}, which would put labels "
        f"{shift:.2f} diameter out. Measure across all of the board's squares, and give one's "
        "side as --square-mm."
    )
    if abs(error) > _MOST_SCALE_ERROR:
        raise InputError(f"{cause} Check the part's size against its mesh too.")
    if shift > most_shift:
        raise InputError(f"{cause} If that is right and so is the part's size, add --trust-board.")
