"""Which intrinsics a frame gets."""

from dataclasses import dataclass
from functools import cache

from fs6d_edge.core.camera import Camera
from fs6d_edge.core.errors import InputError
from fs6d_edge.runtime.camera_store import stored_cameras
from fs6d_edge.runtime.sources.base import Size

PREVIEW_DEGREES = 60.0
_stored = cache(stored_cameras)


@dataclass(frozen=True)
class Lenses:
    """The user's file, or else their field of view, or else a stored calibration."""

    given: Camera | None = None
    degrees: float | None = None

    def __post_init__(self) -> None:
        if self.given and self.degrees is not None:
            raise InputError("--intrinsics and --fov both describe the lens. Give one of them.")
        if self.degrees is not None and not 2 <= self.degrees <= 150:
            raise InputError(f"--fov is {self.degrees}. Give degrees from left to right, 2 to 150.")

    def preferred_size(self, identity: str) -> Size | None:
        cameras = [self.given] if self.given else _stored(identity)
        return next(((c.width, c.height) for c in cameras if c.width and c.height), None)

    def camera(self, identity: str | None, size: Size) -> Camera | None:
        """None if it is uncalibrated."""
        if self.given:
            return self.given.for_frame(*size)
        if self.degrees is not None:
            return Camera.from_field_of_view(self.degrees, *size)
        # A camera's other modes may crop its sensor, so a stored calibration is never scaled.
        return (
            next((c for c in _stored(identity) if (c.width, c.height) == size), None)
            if identity
            else None
        )
