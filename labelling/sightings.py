"""Many predictions of one still part, in the board's frame, and the pose that they agree on.

Each view knows the line of sight well and the distance along it poorly, so the centre is taken
where the lines cross. Lengths are in diameters.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import angle_between, nearest_rotation, unit
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.symmetry import Symmetry

# One view's usual errors. Misfits and residuals are in these.
_SIDEWAYS_ERROR = 0.015
_DEPTH_ERROR = 0.15
_TURN_ERROR_RAD = 0.045
# A network's depth errors lean one way, so they do not average out, and count for next to nothing.
_DEPTH_WEIGHT = 1e-4
# So many views, spread evenly, are tried as the fit's start.
_STARTS = 12
# The misfit at which a view counts for half: in choosing the start, and then in each round.
_START_WIDTH = 2.0
_ROUND_WIDTHS = (8.0, 4.0, 2.0, 1.0, 1.0)


@dataclass(frozen=True)
class Sighting:
    """The board and the part, as one frame saw them."""

    frame: int
    T_camera_board: Rigid
    T_camera_object: Rigid  # predicted, from the unit frame


@dataclass(frozen=True)
class Sightings:
    """Sightings as arrays in the board's frame, a row for each. Indexing gives some of the rows."""

    frames: Array
    T_board_object: Rigid  # as each view has it
    eyes: Array  # (n, 3): where the camera was
    lines_of_sight: Array  # (n, 3) unit vectors, from there to the part
    symmetry: Symmetry

    @classmethod
    def gather(cls, sightings: Sequence[Sighting], symmetry: Symmetry) -> "Sightings":
        """From each frame's own. `symmetry` is the part's, in the unit frame."""
        frames = np.array([one.frame for one in sightings])
        T_board_camera = Rigid.stack(one.T_camera_board for one in sightings).inverse()
        T_board_object = T_board_camera @ Rigid.stack(one.T_camera_object for one in sightings)
        eyes = T_board_camera.translation
        lines_of_sight = unit(T_board_object.translation - eyes)
        return cls(frames, T_board_object, eyes, lines_of_sight, symmetry)

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: Array) -> "Sightings":
        return Sightings(
            self.frames[rows],
            self.T_board_object[rows],
            self.eyes[rows],
            self.lines_of_sight[rows],
            self.symmetry,
        )

    def consensus(self) -> Rigid:
        """Reweighted least squares from the best supported view, as a Cauchy loss narrows."""
        step = math.ceil(len(self) / _STARTS)
        starts = [self.T_board_object[row] for row in range(0, len(self), step)]
        pose = max(starts, key=lambda start: self._weights(start, _START_WIDTH).sum())
        for width in _ROUND_WIDTHS:
            pose = self._weighted_mean(self._aligned_with(pose), self._weights(pose, width))
        return pose

    def misfits(self, pose: Rigid) -> Array:
        """Each view's worst error against `pose`."""
        seen = self._aligned_with(pose)
        offsets = seen.translation - pose.translation
        sideways = np.linalg.norm(np.cross(offsets, self.lines_of_sight), axis=1)
        depth = np.abs((offsets * self.lines_of_sight).sum(1))
        turn = angle_between(seen.rotation, pose.rotation)
        errors = [sideways / _SIDEWAYS_ERROR, depth / _DEPTH_ERROR, turn / _TURN_ERROR_RAD]
        return np.max(errors, axis=0)

    def residuals(self, pose: Rigid) -> Array:
        """(n, 12): each view's signed errors against `pose`, three sideways and nine of turn."""
        seen = self._aligned_with(pose)
        sideways = np.cross(seen.translation - pose.translation, self.lines_of_sight)
        # Two rotation matrices differ by √2 times the small angle between them.
        turns = (seen.rotation - pose.rotation).reshape(len(self), -1) / np.sqrt(2)
        return np.concatenate([sideways / _SIDEWAYS_ERROR, turns / _TURN_ERROR_RAD], axis=1)

    def spread_deg(self) -> float:
        """The widest angle between two lines of sight."""
        cosines = self.lines_of_sight @ self.lines_of_sight.T
        return float(np.degrees(np.arccos(cosines.min().clip(-1, 1))))

    def distances_to(self, centres: Array) -> Array:
        """From each view's camera to one point, or to a point of its own."""
        return np.linalg.norm(centres - self.eyes, axis=1)

    def _aligned_with(self, pose: Rigid) -> Rigid:
        """Each view's pose as the look-alike nearest to `pose`."""
        if self.symmetry.spin is None and len(self.symmetry.discrete) == 1:
            return self.T_board_object
        matrices = self.T_board_object.as_matrix()
        nearest = [self.symmetry.nearest(matrix, pose.rotation) for matrix in matrices]
        return Rigid.from_matrix(np.stack(nearest))

    def _weights(self, pose: Rigid, width: float) -> Array:
        return 1 / (1 + (self.misfits(pose) / width) ** 2)

    def _weighted_mean(self, poses: Rigid, weights: Array) -> Rigid:
        """Its centre is the point nearest to all the lines of sight."""
        along_sight = self.lines_of_sight[:, :, None] * self.lines_of_sight[:, None]
        across_sight = np.eye(3) - (1 - _DEPTH_WEIGHT) * along_sight
        information = across_sight * weights[:, None, None]
        pulls = (information @ poses.translation[..., None])[..., 0]
        centre = np.linalg.solve(information.sum(0), pulls.sum(0))
        rotation = nearest_rotation(np.tensordot(weights, poses.rotation, axes=1))
        return Rigid.from_parts(rotation, centre)
