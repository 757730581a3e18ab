"""The moves that leave an object looking the same."""

import math
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import angle_between, rigid, unit

# Turns that stand for a continuous symmetry in losses and refinement.
STEPS = 72
# A turn moves nothing along its axis, and rounding must not make it seem to.
_LEAST_SINGULAR_SHARE = 1e-6
# An axis this near to x, y or z is called by that letter.
_ALIGNED_COSINE = math.cos(math.radians(2))
_LEAST_ANGLE = 1e-3
_MM_PER_M = 1e3
_ORIGIN = np.zeros(3)


@dataclass(frozen=True)
class Axis:
    """A line to turn about."""

    direction: Array  # a unit vector
    point: Array

    @classmethod
    def from_turn(cls, T: Array, near: Array) -> "Axis":
        """The axis of a 4x4 turn, with its point closest to `near`."""
        # The turn keeps its axis still: slack @ direction = 0, and slack @ point = its translation.
        slack = np.eye(3) - T[:3, :3]
        _, _, singular_directions = np.linalg.svd(slack)
        direction = singular_directions[-1]
        direction *= np.sign(direction[np.abs(direction).argmax()])
        shift, *_ = np.linalg.lstsq(slack, T[:3, 3] - slack @ near, rcond=_LEAST_SINGULAR_SHARE)
        return cls(direction, near + shift)

    def turn(self, angle: float) -> Array:
        """The 4x4 turn about it, by an angle in radians."""
        rotation, _ = cv2.Rodrigues(self.direction * angle)
        return rigid(rotation, self.point - rotation @ self.point)

    def turns(self, order: int) -> Array:
        """(order, 4, 4) turns at even steps all the way round, the identity first."""
        return np.stack([self.turn(2 * math.pi * step / order) for step in range(order)])

    def describe(self) -> str:
        """Its letter, if it lies along x, y or z, and otherwise its direction."""
        nearest = int(np.abs(self.direction).argmax())
        if abs(self.direction[nearest]) > _ALIGNED_COSINE:
            return "xyz"[nearest]
        x, y, z = self.direction
        return f"({x:.2f}, {y:.2f}, {z:.2f})"


@dataclass(frozen=True)
class Symmetry:
    """Any turn about `spin`, after any of `discrete`: (d, 4, 4), the identity first."""

    discrete: Array = field(default_factory=lambda: np.eye(4)[None])
    spin: Axis | None = None

    @classmethod
    def from_bop(cls, entry: dict[str, Any]) -> "Symmetry":
        """In metres, from an entry of BOP's models_info.json, which is in millimetres."""
        flat_moves = [np.eye(4).ravel(), *entry.get("symmetries_discrete", [])]
        axes = [
            Axis(unit(np.array(axis["axis"], float)), np.array(axis["offset"], float))
            for axis in entry.get("symmetries_continuous", [])
        ]
        in_mm = cls(np.reshape(flat_moves, (-1, 4, 4)), axes[0] if axes else None)
        return in_mm.in_frame(1 / _MM_PER_M, _ORIGIN)

    def as_bop(self) -> dict[str, Any]:
        """The inverse of `from_bop`."""
        in_mm = self.in_frame(_MM_PER_M, _ORIGIN)
        axes = [] if in_mm.spin is None else [in_mm.spin]
        return {
            "symmetries_discrete": in_mm.discrete[1:].reshape(-1, 16).tolist(),
            "symmetries_continuous": [
                {"axis": axis.direction.tolist(), "offset": axis.point.tolist()} for axis in axes
            ],
        }

    def in_frame(self, scale: float, origin: Array) -> "Symmetry":
        """The same symmetry where each point x is written scale * x + origin."""
        to_frame = np.diag([scale, scale, scale, 1.0])
        to_frame[:3, 3] = origin
        discrete = to_frame @ self.discrete @ np.linalg.inv(to_frame)
        if self.spin is None:
            return Symmetry(discrete)
        return Symmetry(discrete, Axis(self.spin.direction, self.spin.point * scale + origin))

    def as_table(self, steps: int = STEPS) -> Array:
        """(s, 4, 4), the identity first."""
        if self.spin is None:
            return self.discrete
        return (self.spin.turns(steps)[None] @ self.discrete[:, None]).reshape(-1, 4, 4)

    def nearest(self, T: Array, R: Array) -> Array:
        """Of the poses that look like the 4x4 `T`, the one whose rotation is nearest to `R`."""
        options = T @ self.discrete
        if self.spin is not None:
            turns_to_go = options[:, :3, :3].swapaxes(1, 2) @ R
            angles = _angles_about(self.spin.direction, turns_to_go)
            options = options @ np.stack([self.spin.turn(angle) for angle in angles])
        return options[angle_between(options[:, :3, :3], R).argmin()]

    def describe(self) -> str:
        """A few words for the user."""
        count = len(self.discrete)
        if self.spin is not None:
            any_turn = f"any turn about {self.spin.describe()}"
            return f"{any_turn}, and end for end" if count > 1 else any_turn
        if count == 1:
            return "no symmetry"
        turns = self.discrete[1:]
        angles = angle_between(turns[:, :3, :3], np.eye(3))
        order = round(2 * math.pi / max(angles.min(), _LEAST_ANGLE))
        axis = Axis.from_turn(turns[angles.argmin()], _ORIGIN)
        return f"{order}-fold about {axis.describe()}, {count} poses alike"


def _angles_about(direction: Array, rotations: Array) -> Array:
    """The angle of the turn about `direction` that is nearest to each of (n, 3, 3) rotations."""
    skew = rotations - rotations.swapaxes(1, 2)
    axial = np.stack([skew[:, 2, 1], skew[:, 0, 2], skew[:, 1, 0]], -1)
    sines = axial @ direction
    cosines = rotations.trace(axis1=1, axis2=2) - direction @ rotations @ direction
    return np.arctan2(sines, cosines)
