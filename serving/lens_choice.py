"""Intrinsics for a source's frames, whose size may change, or else a preview and its remedy."""

import logging
import shlex

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.cameras.camera_store import stored_path, unclaimed_path
from fs6d_edge.cameras.lenses import PREVIEW_DEGREES, Lenses
from fs6d_edge.cameras.sources.base import Size, Source
from fs6d_edge.serving.overlay import PREVIEW_BANNER

log = logging.getLogger("fs6d_edge")


def preview_camera(size: Size = (640, 480)) -> Camera:
    """A guess at a lens. It is good enough to find objects, but not to measure where they are."""
    return Camera.from_field_of_view(PREVIEW_DEGREES, *size)


class LensChoice:
    """One source's camera. It is chosen again only when the frames change size."""

    def __init__(self, lenses: Lenses, source: Source) -> None:
        self.is_preview = False  # whether the last camera given was a guess
        self._lenses = lenses
        self._source = source
        self._size: Size | None = None
        self._camera: Camera | None = None

    def camera_for(self, size: Size) -> Camera:
        """The calibration for frames of this size or, with a warning, a guess."""
        if self._camera is not None and size == self._size:
            return self._camera
        calibration = self._lenses.camera(self._source, size)
        if calibration is None and not self.is_preview:
            log.warning("%s %s", PREVIEW_BANNER, _remedy(self._source, size))
        self.is_preview = calibration is None
        self._size = size
        self._camera = calibration or preview_camera(size)
        return self._camera


def _remedy(source: Source, size: Size) -> str:
    adoption = _adoption_command(source.identity, size) if source.identity else None
    if adoption:
        return (
            "Release 0.1 kept one calibration for this and similar addresses. "
            f"If it is this camera's, run `{adoption}`. If not, calibrate again."
        )
    options = _calibrate_options(source, size)
    return f"Run `fs6d-edge calibrate {options}`, or give --intrinsics or --fov."


def _adoption_command(identity: str, size: Size) -> str | None:
    """What gives this camera a stored calibration that may be its own, if there is one."""
    unclaimed = unclaimed_path(identity, size)
    if unclaimed is None:
        return None
    own = stored_path(identity, size)
    return shlex.join(["install", "-D", "-m", "644", str(unclaimed), str(own)])


def _calibrate_options(source: Source, size: Size) -> str:
    if not source.live:
        return "--input BOARD_PICTURES -o camera.yaml"
    # A stream's name lacks its password, so it would not open as it stands.
    if not source.name.startswith(("Camera /", "csi://")):
        return "--camera THE_SAME_SOURCE"
    device = shlex.quote(source.name.removeprefix("Camera "))
    width, height = size
    return f"--camera {device} --size {width}x{height}"
