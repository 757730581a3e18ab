"""Finding an object's symmetries from its shape and colours together.

Every finite group of rotations is a turn about one axis, that with a flip, or a regular solid's.
"""

import math
from functools import cache

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.geometry import angle_between, look_along, sphere_directions, unit
from fs6d_edge.core.symmetry import Axis, Symmetry
from fs6d_edge.meshes.surface import Surface

# An axis of a higher order than this is taken for an axis of revolution.
MOST_FOLDS = 72
_MOST_POSES = 2 * MOST_FOLDS
_SAME, _APART = math.cos(math.radians(0.7)), math.cos(math.radians(15))
# Turns with no common divisor: only a surface of revolution survives them all.
_ANY_TURNS = (2.4, 1.13, 0.53, 0.19)


def find_symmetry(surface: Surface, in_colour: bool) -> Symmetry:
    """In the unit frame."""
    search = _Search(surface, in_colour)
    rated: list[tuple[float, Axis]] = []
    for axis in search.axes():
        if all(n <= MOST_FOLDS or abs(a.direction @ axis.direction) < _APART for n, a in rated):
            rated.append((search.order(axis), axis))
    rated.sort(key=lambda pair: -pair[0])
    order, main = rated[0]
    others = [(n, a) for n, a in rated if n > 2 and abs(a.direction @ main.direction) < _APART]
    if others and order > MOST_FOLDS:
        raise InputError("it looks the same from every side, so no camera can tell its pose")
    if others:
        return Symmetry(generated([a.turn(2 * math.pi / n) for n, a in [(order, main), *others]]))
    revolved = Symmetry(np.stack([np.eye(4), *search.flips(main, order)]), main)
    return revolved if order > MOST_FOLDS else Symmetry(revolved.as_table(int(order)))


def generated(moves: list[Array]) -> Array:
    """(s, 4, 4): every product of `moves`, the identity first."""
    group = [np.eye(4)]
    for member in group:
        for product in (member @ move for move in moves):
            if angle_between(np.array(group)[:, :3, :3], product[:3, :3]).min() > math.radians(4):
                group.append(product)
        if len(group) > _MOST_POSES:
            raise InputError("its turns combine into endlessly many")
    return np.stack(group)


class _Search:
    def __init__(self, surface: Surface, in_colour: bool) -> None:
        self._surface, self._in_colour = surface, in_colour

    def axes(self) -> list[Axis]:
        """The principal axes and, since equal spreads leave those arbitrary, the best others."""
        surface, directions = self._surface, sphere_directions(2400)[:1200]
        moves = [Axis(direction, surface.centre).turn(math.pi) for direction in surface.axes.T]
        if np.diff(surface.spreads).min() < 0.1 * surface.spreads[1]:
            for angle in (2 * math.pi / 3, math.pi / 2, 2 * math.pi / 5):
                turns = np.stack([Axis(d, surface.centre).turn(angle) for d in directions])
                gaps = surface.rough_gaps(surface, turns)
                for _ in range(3):
                    best = gaps.argmin()
                    moves.append(turns[best])
                    gaps[np.abs(directions @ directions[best]) > _APART] = np.inf
        axes: list[Axis] = []
        for move in moves:
            # A half turn about an axis of odd order is no match, and aligning it would drift.
            axis = Axis.from_turn(surface.align(surface, move), surface.centre)
            for option in (axis, Axis.from_turn(move, surface.centre)):
                if all(abs(option.direction @ kept.direction) < _SAME for kept in axes):
                    axes.append(option)
        return axes

    def order(self, axis: Axis) -> float:
        if all(self._holds(axis.turn(angle)) for angle in _ANY_TURNS):
            return math.inf
        holds = cache(lambda share: self._holds(axis.turn(2 * math.pi * share)))
        for order in range(MOST_FOLDS, 1, -1):
            if all(holds(k / order) for k in range(1, order // 2 + 1)):
                return order
        return 1

    def flips(self, main: Axis, order: float) -> list[Array]:
        """A half turn that takes `main` end for end, if there is one."""
        if order == 1:
            return []
        along = (self._surface.points - main.point) @ main.direction
        middle = main.point + main.direction * np.percentile(along, [0.05, 99.95]).mean()
        x, y, _ = look_along(main.direction)
        bearings = np.arange(0, max(math.pi / order, 1e-3), math.radians(0.5))
        turns = [Axis(x * math.cos(b) + y * math.sin(b), middle).turn(math.pi) for b in bearings]
        first = next((T for T in turns if self._holds(T)), None)
        if first is None:
            return []
        # The first to pass is at the edge of the tolerance.
        bearing = Axis.from_turn(self._surface.align(self._surface, first), middle).direction
        bearing -= main.direction * (bearing @ main.direction)
        return [Axis(unit(bearing), middle).turn(math.pi)]

    def _holds(self, T: Array) -> bool:
        return self._surface.covers(self._surface, T, self._in_colour)
