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


@dataclass(frozen=True)
class Axis:
    direction: Array  # a unit vector
    point: Array

    @classmethod
    def from_turn(cls, T: Array, near: Array) -> "Axis":
        """The axis of a 4x4 turn, with its point closest to `near`."""
        slack = np.eye(3) - T[:3, :3]
        direction = np.linalg.svd(slack)[2][-1]
        direction *= np.sign(direction[np.abs(direction).argmax()])
        shift = np.linalg.lstsq(slack, T[:3, 3] - slack @ near, rcond=1e-6)[0]
        return cls(direction, near + shift)

    def turn(self, angle: float) -> Array:
        R = cv2.Rodrigues(self.direction * angle)[0]
        return rigid(R, self.point - R @ self.point)

    def turns(self, order: int) -> Array:
        return np.stack([self.turn(2 * math.pi * k / order) for k in range(order)])

    def describe(self) -> str:
        nearest = int(np.abs(self.direction).argmax())
        if abs(self.direction[nearest]) > math.cos(math.radians(2)):
            return "xyz"[nearest]
        return "({:.2f}, {:.2f}, {:.2f})".format(*self.direction)


@dataclass(frozen=True)
class Symmetry:
    """Any turn about `spin`, after any of `discrete`: (d, 4, 4), the identity first."""

    discrete: Array = field(default_factory=lambda: np.eye(4)[None])
    spin: Axis | None = None

    @classmethod
    def from_bop(cls, entry: dict[str, Any]) -> "Symmetry":
        """In metres, from an entry of BOP's models_info.json, which is in millimetres."""
        moves = np.reshape([np.eye(4).ravel(), *entry.get("symmetries_discrete", [])], (-1, 4, 4))
        axes = [
            Axis(unit(np.array(axis["axis"], float)), np.array(axis["offset"], float))
            for axis in entry.get("symmetries_continuous", [])
        ]
        return cls(moves, axes[0] if axes else None).in_frame(1e-3, np.zeros(3))

    def as_bop(self) -> dict[str, Any]:
        mm = self.in_frame(1e3, np.zeros(3))
        return {
            "symmetries_discrete": mm.discrete[1:].reshape(-1, 16).tolist(),
            "symmetries_continuous": [
                {"axis": axis.direction.tolist(), "offset": axis.point.tolist()}
                for axis in (mm.spin,)
                if axis
            ],
        }

    def in_frame(self, scale: float, origin: Array) -> "Symmetry":
        """The same symmetry where each point x is written scale * x + origin."""
        M = rigid(np.eye(3) * scale, origin)
        spin = self.spin and Axis(self.spin.direction, self.spin.point * scale + origin)
        return Symmetry(M @ self.discrete @ np.linalg.inv(M), spin)

    def as_table(self, steps: int = STEPS) -> Array:
        """(s, 4, 4), the identity first."""
        if self.spin is None:
            return self.discrete
        return (self.spin.turns(steps)[None] @ self.discrete[:, None]).reshape(-1, 4, 4)

    def nearest(self, T: Array, R: Array) -> Array:
        """Of the poses that look like the 4x4 `T`, the one whose rotation is nearest to `R`."""
        options = T @ self.discrete
        if self.spin:
            a, M = self.spin.direction, options[:, :3, :3].swapaxes(1, 2) @ R
            sines = (M - M.swapaxes(1, 2))[:, [2, 0, 1], [1, 2, 0]] @ a
            cosines = M.trace(axis1=1, axis2=2) - a @ M @ a
            options = options @ np.stack([self.spin.turn(x) for x in np.arctan2(sines, cosines)])
        return options[angle_between(options[:, :3, :3], R).argmin()]

    def describe(self) -> str:
        count = len(self.discrete)
        if self.spin:
            return f"any turn about {self.spin.describe()}" + ", and end for end" * (count > 1)
        if count == 1:
            return "no symmetry"
        angles = angle_between(self.discrete[1:, :3, :3], np.eye(3))
        order = round(2 * math.pi / max(angles.min(), 1e-3))
        axis = Axis.from_turn(self.discrete[1 + angles.argmin()], np.zeros(3))
        return f"{order}-fold about {axis.describe()}, {count} poses alike"
