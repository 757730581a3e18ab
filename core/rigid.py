"""The one type for a rigid pose."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import transform


@dataclass(frozen=True, eq=False, slots=True)
class Rigid:
    """The move x -> rotation @ x + translation, or an array of such moves.

    Its name or its owner says between which frames it goes, and in what unit.
    """

    rows: Array  # (..., 3, 4): the rotation, then the translation as a column

    @classmethod
    def from_parts(cls, rotation: Array, translation: Array) -> "Rigid":
        """From (..., 3, 3) rotations, and translations that broadcast to (..., 3)."""
        rows = np.empty((*rotation.shape[:-1], 4))
        rows[..., :3] = rotation
        rows[..., 3] = translation
        return cls(rows)

    @classmethod
    def from_matrix(cls, matrix: Array) -> "Rigid":
        """From (..., 4, 4) homogeneous matrices."""
        return cls(matrix[..., :3, :])

    @classmethod
    def stack(cls, poses: Iterable["Rigid"]) -> "Rigid":
        """An array of poses, along a new first axis."""
        return cls(np.stack([pose.rows for pose in poses]))

    @property
    def rotation(self) -> Array:
        """(..., 3, 3)."""
        return self.rows[..., :3]

    @property
    def translation(self) -> Array:
        """(..., 3)."""
        return self.rows[..., 3]

    @property
    def distance(self) -> Array:
        """The length of the translation."""
        return np.linalg.norm(self.translation, axis=-1)

    def as_matrix(self) -> Array:
        """(..., 4, 4), as users and files have it."""
        matrix = np.zeros((*self.rows.shape[:-2], 4, 4))
        matrix[..., :3, :] = self.rows
        matrix[..., 3, 3] = 1
        return matrix

    def apply(self, points: Array) -> Array:
        """Move (..., n, 3) points, or one point."""
        if points.ndim == 1:
            return self.rotation @ points + self.translation
        return transform(self.rows, points)

    def inverse(self) -> "Rigid":
        """The move back."""
        back = self.rotation.swapaxes(-1, -2)
        return Rigid.from_parts(back, -(back @ self.translation[..., None])[..., 0])

    def turned(self, rotation: Array) -> "Rigid":
        """This move, and then a turn about the origin: the pose in a camera that has turned."""
        return Rigid(rotation @ self.rows)

    def scaled(self, factor: float) -> "Rigid":
        """The same move where all lengths are `factor` times as large."""
        return Rigid.from_parts(self.rotation, self.translation * factor)

    def __matmul__(self, first: "Rigid") -> "Rigid":
        return Rigid(self.rows @ first.as_matrix())

    def __getitem__(self, index: Any) -> "Rigid":
        """Index the leading axes."""
        return Rigid(self.rows[index])

    def __len__(self) -> int:
        return len(self.rows[..., 0, 0])
