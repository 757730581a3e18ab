"""An object to render, and how it is expected to be seen."""

from dataclasses import dataclass

from fs6d_edge.core.parts import Mesh, Part

# In diameters: from filling a webcam's frame to 50 pixels of it.
DEFAULT_DISTANCES = (1.8, 12.0)
# Focal lengths, in pixels, of the cameras that are simulated at 640x480: 75° to 40° across.
FOCALS_PX = (420.0, 880.0)
METAL = "metal"


@dataclass(frozen=True)
class Subject:
    """An object to render."""

    part: Part
    mesh: Mesh
    distances: tuple[float, float] = DEFAULT_DISTANCES
    weight: float = 1.0  # how often training draws it, against the others
    up: tuple[float, float, float] | None = None  # the mesh's direction that usually points up
    colour: str | None = None  # as the user stated it: #rrggbb, or METAL

    @property
    def is_metal(self) -> bool:
        return self.colour == METAL

    def describe(self) -> str:
        """One line for the user: its name, size, colour and symmetry."""
        return self.part.describe(self.colour)
