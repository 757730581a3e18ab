"""The part's one pose on the board, from many views of it. Lengths are in diameters.

Each view knows the line of sight well and the distance along it poorly, so the centre is taken
where the lines cross.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.geometry import angle_between, nearest_rotation, rigid, unit
from fs6d_edge.core.symmetry import Symmetry

LEAST_VIEWS = 8
_LEAST_SPREAD_DEG = 20.0
# A view's usual error sideways, in depth and in radians, and how many of those still agree.
_ERRORS, _AGREEING = np.array([0.015, 0.15, 0.045]), 4.0
# A network's depth errors lean one way, so they do not average out, and count for next to nothing.
_DEPTH_WEIGHT = 1e-4
_LEAST_AGREEMENT, _MOST_SCALE_ERROR = 0.5, 0.025
# What a board of doubtful size may add to a label's error. A pose is right within 0.1.
MOST_SHIFT = 0.03
_FAR_PERCENTILE = 90
# A move is a step in the residuals, between the views before and after it, of this many errors.
_WINDOW, _STEP = 6, 2.0


@dataclass(frozen=True)
class Sighting:
    frame: int
    T_camera_board: Array
    T_camera_object: Array  # predicted, from the unit frame


@dataclass(frozen=True)
class Segment:
    """A stretch of frames through which the part lay still."""

    T_board_object: Array
    agreeing: list[int]  # frames


class _Views:
    def __init__(self, sightings: Sequence[Sighting], symmetry: Symmetry) -> None:
        self.frames, self._symmetry = np.array([s.frame for s in sightings]), symmetry
        cameras = np.linalg.inv([s.T_camera_board for s in sightings])
        self.poses = cameras @ [s.T_camera_object for s in sightings]
        self.eyes = cameras[:, :3, 3]
        self.sight = unit(self.poses[:, :3, 3] - self.eyes)

    def aligned(self, T: Array, rows: Array) -> Array:
        """Each view's pose as the look-alike nearest to T."""
        if self._symmetry.spin is None and len(self._symmetry.discrete) == 1:
            return self.poses[rows]
        return np.stack([self._symmetry.nearest(pose, T[:3, :3]) for pose in self.poses[rows]])

    def misfit(self, T: Array, rows: Array) -> Array:
        """Each view's worst error against T, in usual errors."""
        poses, sight = self.aligned(T, rows), self.sight[rows]
        offset = poses[:, :3, 3] - T[:3, 3]
        sideways, depth = np.linalg.norm(np.cross(offset, sight), axis=1), (offset * sight).sum(1)
        turn = angle_between(poses[:, :3, :3], T[:3, :3])
        return (np.stack([sideways, np.abs(depth), turn], 1) / _ERRORS).max(1)

    def residuals(self, T: Array, rows: Array) -> Array:
        """(n, 12) sideways and in rotation, with lengths in usual errors."""
        poses = self.aligned(T, rows)
        sideways = np.cross(poses[:, :3, 3] - T[:3, 3], self.sight[rows]) / _ERRORS[0]
        turns = (poses[:, :3, :3] - T[:3, :3]).reshape(-1, 9) / (_ERRORS[2] * np.sqrt(2))
        return np.concatenate([sideways, turns], 1)

    def consensus(self, rows: Array) -> Array:
        """Reweighted least squares from the best supported view, as a Cauchy loss narrows."""
        starts = self.poses[rows[:: -(-len(rows) // 12)]]
        T = max(starts, key=lambda start: np.sum(1 / (4 + self.misfit(start, rows) ** 2)))
        sight = self.sight[rows]
        across = np.eye(3) - (1 - _DEPTH_WEIGHT) * sight[:, :, None] * sight[:, None]
        for width in (8.0, 4.0, 2.0, 1.0, 1.0):
            poses, weights = self.aligned(T, rows), 1 / (1 + (self.misfit(T, rows) / width) ** 2)
            weighted = across * weights[:, None, None]
            centre = np.linalg.solve(weighted.sum(0), (weighted @ poses[:, :3, 3:]).sum(0))[:, 0]
            T = rigid(nearest_rotation(np.tensordot(weights, poses[:, :3, :3], 1)), centre)
        return T

    def spread_deg(self, rows: Array) -> float:
        sight = self.sight[rows]
        return float(np.degrees(np.arccos((sight @ sight.T).min().clip(-1, 1))))


def solve(
    sightings: Sequence[Sighting], symmetry: Symmetry, most_shift: float = math.inf
) -> list[Segment]:
    """`sightings` are in order of time. Raises InputError if they cannot be trusted.

    Labels take their scale from the board. Where that may be misprinted, `most_shift` is how far
    they may lie from the distance that the part's own size gives.
    """
    if len(sightings) < LEAST_VIEWS:
        raise InputError(
            f"The part was found in {len(sightings)} usable frames, and {LEAST_VIEWS} are needed. "
            "Film it from nearer and for longer, or check the bundle."
        )
    views = _Views(sightings, symmetry)
    stretches = []
    for piece in _joined(views, _split(views, np.arange(len(sightings)))):
        T = views.consensus(piece)
        if len(rows := piece[views.misfit(T, piece) < _AGREEING]) >= LEAST_VIEWS:
            stretches.append((T, rows))
    if (agreed := sum(len(rows) for _, rows in stretches)) < _LEAST_AGREEMENT * len(sightings):
        raise InputError(
            f"The views disagree: only {agreed} of {len(sightings)} fit a part that lies still. "
            "Fix the part to the board, use one copy, and check the intrinsics."
        )
    stretches = [(T, rows) for T, rows in stretches if views.spread_deg(rows) >= _LEAST_SPREAD_DEG]
    if not stretches:
        raise InputError(
            f"The camera moved under {_LEAST_SPREAD_DEG:.0f}° around the part, which cannot fix "
            "its distance. Walk the camera around it."
        )
    _check_scale(views, stretches, most_shift)
    return [Segment(T, views.frames[rows].tolist()) for T, rows in stretches]


def _check_scale(views: _Views, stretches: list[tuple[Array, Array]], most_shift: float) -> None:
    """No picture tells a misprinted board from a bundle that leans in depth, so neither is mended.

    A wrong scale moves each label along its line of sight, by that share of its distance.
    """
    by_board = np.concatenate(
        [np.linalg.norm(T[:3, 3] - views.eyes[rows], axis=1) for T, rows in stretches]
    )
    agreeing = np.concatenate([rows for _, rows in stretches])
    by_part = np.linalg.norm(views.poses[agreeing, :3, 3] - views.eyes[agreeing], axis=1)
    error = float(np.median(by_part / by_board)) - 1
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


def _split(views: _Views, rows: Array) -> list[Array]:
    """At each step in the residuals. Errors that depend on the viewpoint change smoothly."""
    if len(rows) < 2 * _WINDOW:
        return [rows]
    residuals = views.residuals(views.consensus(rows), rows)
    levels = np.median(np.lib.stride_tricks.sliding_window_view(residuals, _WINDOW, 0), -1)
    steps = np.linalg.norm(levels[_WINDOW:] - levels[:-_WINDOW], axis=1)
    if steps.max() < _STEP:
        return [rows]
    # A median moves anywhere within half a window of the step, so the views themselves place it.
    start = int(steps.argmax())
    near = residuals[start : start + 2 * _WINDOW, None] - levels[[start, start + _WINDOW]]
    before, after = np.minimum(np.linalg.norm(near, axis=-1), steps.max()).T
    at = start + 1 + int(np.cumsum(before - after)[:-1].argmin())
    return _split(views, rows[:at]) + _split(views, rows[at:])


def _joined(views: _Views, pieces: list[Array]) -> list[Array]:
    """Nobody puts a part back exactly, so what lies between two pieces that agree is a mistake."""

    def agree(first: Array, second: Array) -> bool:
        T = views.consensus(np.concatenate([first, second]))
        facing = first[-2 * _WINDOW :], second[: 2 * _WINDOW]
        before, after = (np.median(views.residuals(T, rows), 0) for rows in facing)
        # Across a gap the viewpoints differ, and so do the network's errors.
        return bool(
            np.linalg.norm(after - before)
            < _STEP * (0.75 if second[0] - first[-1] < 2 * _WINDOW else 1.5)
        )

    joined: list[Array] = []
    for piece in (rows for rows in pieces if len(rows) >= _WINDOW):
        same = next((n for n in reversed(range(len(joined))) if agree(joined[n], piece)), None)
        if same is None:
            joined.append(piece)
        else:
            joined[same:] = [np.arange(joined[same][0], piece[-1] + 1)]
    return joined
