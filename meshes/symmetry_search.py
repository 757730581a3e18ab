"""Finding an object's symmetries from its shape and colours together.

Every finite group of rotations is a turn about one axis, that with a flip, or a regular solid's.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.geometry import angle_between, look_along, sphere_directions, unit
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.symmetry import Axis, Symmetry
from fs6d_edge.meshes.surface import Surface

# An axis of a higher order than this is taken for an axis of revolution.
MOST_FOLDS = 72
_MOST_POSES = 2 * MOST_FOLDS
# Two axes nearer than the first angle are the same, and two beyond the second are clearly not.
_COS_SAME = math.cos(math.radians(0.7))
_COS_APART = math.cos(math.radians(15))
# Less than the step between two of MOST_FOLDS turns.
_SAME_TURN_RAD = math.radians(4)
# Turns with no common divisor: only a surface of revolution survives them all.
_ANY_TURNS = (2.4, 1.13, 0.53, 0.19)

# Two spreads that differ by less than this share leave their principal axes arbitrary.
_EQUAL_SPREADS = 0.1
# Axes are then sought over half of the sphere, for each order that a regular solid has.
_HALF_SPHERE_DIRECTIONS = 1200
_REGULAR_ORDERS = (3, 4, 5)
_AXES_AN_ORDER = 3

# The ends of an object along an axis, but for a scan's stray points.
_END_PERCENTILES = (0.05, 99.95)
_FLIP_STEP_RAD = math.radians(0.5)


class _Fold(NamedTuple):
    """An axis, and how many turns about it look alike: infinitely many for one of revolution."""

    axis: Axis
    order: float

    @property
    def is_revolution(self) -> bool:
        return self.order > MOST_FOLDS


def find_symmetry(surface: Surface, in_colour: bool) -> Symmetry:
    """The moves that leave `surface` looking the same, in the unit frame."""
    search = _Search(surface, in_colour)
    folds = search.folds()
    main = folds[0]
    # Only a sphere or a regular solid has a second axis of an order above two.
    others = [fold for fold in folds if fold.order > 2 and _are_apart(fold.axis, main.axis)]
    if others and main.is_revolution:
        raise InputError("it looks the same from every side, so no camera can tell its pose")
    if others:
        turns = [fold.axis.turn(2 * math.pi / fold.order) for fold in [main, *others]]
        return Symmetry(group_generated_by(turns))
    revolved = Symmetry(np.stack([np.eye(4), *search.flips(main)]), main.axis)
    if main.is_revolution:
        return revolved
    return Symmetry(revolved.as_table(int(main.order)))


def group_generated_by(moves: list[Array]) -> Array:
    """A symmetry's (s, 4, 4) table: every product of the 4x4 `moves`, the identity first."""
    group = [np.eye(4)]
    for member in group:  # which also reaches the members that it appends
        for move in moves:
            product = member @ move
            known = Rigid.from_matrix(np.array(group)).rotation
            if angle_between(known, Rigid.from_matrix(product).rotation).min() > _SAME_TURN_RAD:
                group.append(product)
        if len(group) > _MOST_POSES:
            raise InputError("its turns combine into endlessly many")
    return np.stack(group)


def _cosine(first: Axis, second: Axis) -> float:
    return abs(float(first.direction @ second.direction))


def _are_apart(first: Axis, second: Axis) -> bool:
    return _cosine(first, second) < _COS_APART


def _turn(axis: Axis, angle: float) -> Rigid:
    return Rigid.from_matrix(axis.turn(angle))


class _Search:
    """Tries turns on one surface."""

    def __init__(self, surface: Surface, in_colour: bool) -> None:
        self._surface = surface
        self._in_colour = in_colour

    def folds(self) -> list[_Fold]:
        """Each likely axis with its order, the highest first."""
        folds: list[_Fold] = []
        for axis in self._axes():
            # An axis close to one of revolution would only find that symmetry again.
            if all(_are_apart(fold.axis, axis) for fold in folds if fold.is_revolution):
                folds.append(_Fold(axis, self._order(axis)))
        return sorted(folds, key=lambda fold: -fold.order)

    def flips(self, main: _Fold) -> list[Array]:
        """The 4x4 half turn that takes the main axis end for end, if there is one."""
        if main.order == 1:
            return []
        direction = main.axis.direction
        middle = self._middle_along(main.axis)
        x, y, _ = look_along(direction)
        # Flips repeat at half of the main axis's own step. About one of revolution, any will do.
        sector = max(math.pi / main.order, 1e-3)
        for bearing in np.arange(0, sector, _FLIP_STEP_RAD):
            flip = _turn(Axis(x * math.cos(bearing) + y * math.sin(bearing), middle), math.pi)
            if self._holds(flip):
                # The first to pass is at the edge of the tolerance.
                across = self._aligned_axis(flip, middle).direction
                across = unit(across - direction * (across @ direction))
                return [Axis(across, middle).turn(math.pi)]
        return []

    def _axes(self) -> list[Axis]:
        centre = self._surface.centre
        axes: list[Axis] = []
        for turn in self._likely_turns():
            aligned = self._aligned_axis(turn, centre)
            # A half turn about an axis of odd order is no match, and aligning it would drift.
            unaligned = Axis.from_turn(turn.as_matrix(), centre)
            for axis in (aligned, unaligned):
                if all(_cosine(axis, kept) < _COS_SAME for kept in axes):
                    axes.append(axis)
        return axes

    def _likely_turns(self) -> list[Rigid]:
        """About the principal axes and, if equal spreads leave those arbitrary, the best others."""
        surface = self._surface
        turns = [_turn(Axis(direction, surface.centre), math.pi) for direction in surface.axes.T]
        middle_spread = surface.spreads[1]
        if np.diff(surface.spreads).min() < _EQUAL_SPREADS * middle_spread:
            for order in _REGULAR_ORDERS:
                turns += self._best_turns_by(2 * math.pi / order)
        return turns

    def _best_turns_by(self, angle: float) -> list[Rigid]:
        """Of the turns by `angle` about any axis, a few that fit well and are unlike each other."""
        surface = self._surface
        directions = sphere_directions(2 * _HALF_SPHERE_DIRECTIONS)[:_HALF_SPHERE_DIRECTIONS]
        turns = Rigid.stack(_turn(Axis(one, surface.centre), angle) for one in directions)
        gaps = surface.rough_gaps(surface, turns)
        chosen = []
        for _ in range(_AXES_AN_ORDER):
            best = gaps.argmin()
            chosen.append(turns[best])
            gaps[np.abs(directions @ directions[best]) > _COS_APART] = np.inf
        return chosen

    def _order(self, axis: Axis) -> float:
        if all(self._holds(_turn(axis, angle)) for angle in _ANY_TURNS):
            return math.inf

        @cache
        def holds(share_of_circle: float) -> bool:
            return self._holds(_turn(axis, 2 * math.pi * share_of_circle))

        for order in range(MOST_FOLDS, 1, -1):
            if all(holds(steps / order) for steps in range(1, order // 2 + 1)):
                return order
        return 1

    def _middle_along(self, axis: Axis) -> Array:
        """The point of `axis` that is halfway between the object's ends."""
        along = (self._surface.points - axis.point) @ axis.direction
        return axis.point + axis.direction * np.percentile(along, _END_PERCENTILES).mean()

    def _aligned_axis(self, turn: Rigid, near: Array) -> Axis:
        """The axis of the turn close to `turn` that fits best, with its point closest to `near`."""
        return Axis.from_turn(self._surface.align(self._surface, turn).as_matrix(), near)

    def _holds(self, move: Rigid) -> bool:
        return self._surface.covers(self._surface, move, self._in_colour)
