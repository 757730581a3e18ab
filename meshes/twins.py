"""Whether two objects differ in nothing but size."""

import itertools
import math

import numpy as np

from fs6d_edge.core.geometry import roll
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.meshes.surface import Surface

# In diameters, along any principal axis.
_MOST_SPREAD_DIFFERENCE = 0.015
_ANGLES = np.arange(120) * math.pi / 60  # every 3°
# So many of the moves that fit best roughly are aligned and checked.
_MOVES_CHECKED = 12
_UNTURNED = 0


def are_twins(first: Surface, second: Surface, in_colour: bool) -> bool:
    """Whatever way round their files hold them. Mirror images are not twins."""
    if np.abs(first.spreads - second.spreads).max() > _MOST_SPREAD_DIFFERENCE:
        return False
    moves = _possible_moves(first, second)
    likely = second.rough_gaps(first, moves).argsort()[:_MOVES_CHECKED]
    for index in [_UNTURNED, *likely]:
        move = second.align(first, moves[index])
        back = move.inverse()
        if second.covers(first, move, in_colour) and first.covers(second, back, in_colour):
            return True
    return False


def _possible_moves(source: Surface, target: Surface) -> Rigid:
    """Moves from one's centre to the other's: unturned, then all that match their principal axes.

    Those axes match but for their signs and, where two spreads are equal, a turn about the third.
    """
    rotations = [np.eye(3)]
    for shift, angle, sign in itertools.product(range(3), _ANGLES, (1, -1)):
        cycle = np.roll(np.eye(3), shift, 0)  # chooses the axis to turn about
        flip = np.diag([1, sign, sign])
        rotations.append(target.axes @ cycle @ roll(angle) @ flip @ cycle.T @ source.axes.T)
    stacked = np.stack(rotations)
    return Rigid.from_parts(stacked, target.centre - stacked @ source.centre)
