"""What goes into the pipeline."""

from dataclasses import dataclass

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array


@dataclass(frozen=True, eq=False)
class View:
    """One picture, and the camera that took it."""

    rgb: Array  # (height, width, 3) uint8
    camera: Camera
    time: float | None = None  # in seconds, on any steady clock
