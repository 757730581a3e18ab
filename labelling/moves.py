"""When the part was moved on the board.

A move is a step in the views' residuals. Errors that depend on the viewpoint change smoothly.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fs6d_edge.core.arrays import Array
from fs6d_edge.labelling.sightings import Sightings

# The median residual of so many views is a level, and a step is between two levels.
_WINDOW = 6
# The least step, in a view's usual errors, at which the views are cut.
_LEAST_STEP = 2.0
# Two pieces are joined again if the step between them is less than this.
_MOST_STEP_NEARBY = 1.5
# Across a gap the viewpoints differ, and so do the network's errors.
_MOST_STEP_ACROSS_A_GAP = 3.0
_LEAST_GAP = 2 * _WINDOW
# So many views of each piece, from the ends that face each other, measure that step.
_FACING_VIEWS = 2 * _WINDOW


def between_moves(views: Sightings) -> list[Sightings]:
    """The stretches of views, in order of time, through which the part seems to have lain still."""
    pieces = _cut_at_steps(views, np.arange(len(views)))
    long_pieces = [rows for rows in pieces if len(rows) >= _WINDOW]
    return [views[rows] for rows in _joined(views, long_pieces)]


def _cut_at_steps(views: Sightings, rows: Array) -> list[Array]:
    cut = _largest_step(views[rows])
    if cut is None:
        return [rows]
    return _cut_at_steps(views, rows[:cut]) + _cut_at_steps(views, rows[cut:])


def _largest_step(views: Sightings) -> int | None:
    """How many of the views come before it, or None if there is no step."""
    if len(views) < 2 * _WINDOW:
        return None
    residuals = views.residuals(views.consensus())
    levels = np.median(sliding_window_view(residuals, _WINDOW, axis=0), axis=-1)
    steps = np.linalg.norm(levels[_WINDOW:] - levels[:-_WINDOW], axis=1)
    start = int(steps.argmax())
    height = steps[start]
    if height < _LEAST_STEP:
        return None

    # A median moves anywhere within half a window of the step, so the views themselves place it.
    # A wild view is far from both levels, so no distance counts for more than the step's height.
    near = residuals[start : start + 2 * _WINDOW]
    from_before = np.minimum(np.linalg.norm(near - levels[start], axis=1), height)
    from_after = np.minimum(np.linalg.norm(near - levels[start + _WINDOW], axis=1), height)
    cost_of_cutting_after = np.cumsum(from_before - from_after)[:-1]
    return start + int(cost_of_cutting_after.argmin()) + 1


def _joined(views: Sightings, pieces: list[Array]) -> list[Array]:
    """Nobody puts a part back exactly, so what lies between two pieces that agree is a mistake."""
    joined: list[Array] = []
    for piece in pieces:
        for place in reversed(range(len(joined))):
            earlier = joined[place]
            if _agree(views, earlier, piece):
                joined[place:] = [np.arange(earlier[0], piece[-1] + 1)]
                break
        else:
            joined.append(piece)
    return joined


def _agree(views: Sightings, earlier: Array, later: Array) -> bool:
    pose = views[np.concatenate([earlier, later])].consensus()
    level_before = np.median(views[earlier[-_FACING_VIEWS:]].residuals(pose), axis=0)
    level_after = np.median(views[later[:_FACING_VIEWS]].residuals(pose), axis=0)
    is_nearby = later[0] - earlier[-1] < _LEAST_GAP
    most_step = _MOST_STEP_NEARBY if is_nearby else _MOST_STEP_ACROSS_A_GAP
    return bool(np.linalg.norm(level_after - level_before) < most_step)
