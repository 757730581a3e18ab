"""Whether two objects differ in nothing but size."""

import itertools
import math

import numpy as np

from fs6d_edge.core.geometry import rigid, roll
from fs6d_edge.meshes.surface import Surface


def are_twins(a: Surface, b: Surface, in_colour: bool) -> bool:
    """Whatever way round their files hold them. Mirror images are not twins."""
    if np.abs(a.spreads - b.spreads).max() > 0.015:
        return False
    # Principal axes match but for their signs and, where spreads are equal, a turn about the third.
    cycles = [np.roll(np.eye(3), k, 0) for k in range(3)]
    turns = [
        b.axes @ C @ roll(angle) @ np.diag([1, sign, sign]) @ C.T @ a.axes.T
        for C, angle, sign in itertools.product(cycles, np.arange(120) * math.pi / 60, (1, -1))
    ]
    moves = np.stack([rigid(R, b.centre - R @ a.centre) for R in [np.eye(3), *turns]])
    likely = [0, *b.rough_gaps(a, moves).argsort()[:12]]
    return any(
        b.covers(a, T, in_colour) and a.covers(b, np.linalg.inv(T), in_colour)
        for T in (b.align(a, move) for move in moves[likely])
    )
