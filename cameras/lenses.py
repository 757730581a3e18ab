"""Which intrinsics a frame gets."""

from dataclasses import dataclass

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.cameras.camera_store import stored_cameras
from fs6d_edge.cameras.sources.base import Size, Source
from fs6d_edge.core.errors import InputError

# The field of view that is assumed of an uncalibrated camera, to find objects but give no pose.
PREVIEW_DEGREES = 60.0
_LEAST_DEGREES = 2
_MOST_DEGREES = 150


@dataclass(frozen=True)
class Lenses:
    """The user's file, or else their field of view, or else a stored calibration.

    `resized` and `rectified` are what the user says was done to the frames since their file was
    made. `rectified` is None if they have not said.
    """

    given: Camera | None = None
    degrees: float | None = None
    resized: bool = False
    rectified: bool | None = None

    def __post_init__(self) -> None:
        if self.given and self.degrees is not None:
            raise InputError("--intrinsics and --fov both describe the lens. Give one of them.")
        if self.degrees is not None and not _LEAST_DEGREES <= self.degrees <= _MOST_DEGREES:
            raise InputError(
                f"--fov is {self.degrees}. "
                f"Give degrees from left to right, {_LEAST_DEGREES} to {_MOST_DEGREES}."
            )
        if not self.given and (self.resized or self.rectified):
            raise InputError(
                "--resized and --rectified say how frames differ from a calibration file. "
                "Give that file with --intrinsics."
            )

    def preferred_size(self, identity: str) -> Size | None:
        """The resolution to ask of a camera, so that its calibration fits."""
        cameras = [self.given] if self.given else stored_cameras(identity)
        for camera in cameras:
            if camera.width and camera.height:
                return camera.width, camera.height
        return None

    def camera(self, source: Source, size: Size) -> Camera | None:
        """The intrinsics of the source's frames of this size, or None if it is uncalibrated."""
        if self.given:
            camera = self._raw_or_rectified(self.given, source)
            return camera.resized(*size) if self.resized else camera.for_frame(*size)
        if self.degrees is not None:
            return Camera.from_field_of_view(self.degrees, *size)
        # A camera's other modes may crop its sensor, so a stored calibration is never scaled.
        stored = stored_cameras(source.identity) if source.identity else []
        return next((camera for camera in stored if (camera.width, camera.height) == size), None)

    def _raw_or_rectified(self, camera: Camera, source: Source) -> Camera:
        if source.is_device and self.rectified:
            raise InputError(f"{source.name} gives raw frames. Leave out --rectified.")
        if not source.is_device and self.rectified is None and camera.has_two_matrices:
            raise InputError(
                "The calibration has one matrix for raw frames (K) and another for rectified "
                "ones (P). Say which these are, with --raw or --rectified."
            )
        return camera.rectified() if self.rectified else camera
