"""From a source's frames to reports."""

import shlex
import statistics
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.cameras.camera_store import stored_path, unclaimed_path
from fs6d_edge.cameras.lenses import PREVIEW_DEGREES, Lenses
from fs6d_edge.cameras.sources.base import Frame, Lost, Size, Source
from fs6d_edge.cli.common import say
from fs6d_edge.core.arrays import Array
from fs6d_edge.estimator import PoseEstimator
from fs6d_edge.serving.overlay import PREVIEW_BANNER, draw_overlay
from fs6d_edge.serving.report import Report


@dataclass
class RunLoop:
    source: Source
    estimator: PoseEstimator
    lenses: Lenses
    tracking: bool
    max_age: float
    T_robot_camera: Array | None
    _size: Size | None = None
    _preview: bool = False
    _frames: int = 0
    _stale: int = 0
    _times: deque[float] = field(default_factory=lambda: deque(maxlen=1000))

    def reports(self) -> Iterator[Report]:
        for frame in self.source:
            if isinstance(frame, Lost):
                self.estimator.skip()
                yield Report(None, frame.time, "lost", frame.dropped)
            else:
                yield self._report(frame)

    def summary(self) -> str:
        median = f", median {statistics.median(self._times):.1f} ms each" if self._times else ""
        return f"{self._frames} frame(s){median}" + f", {self._stale} too old" * bool(self._stale)

    def _report(self, frame: Frame) -> Report:
        self._choose_lens((frame.rgb.shape[1], frame.rgb.shape[0]))
        estimator, poses, stages = self.estimator, [], {}
        if not self._too_old(frame):
            if self.tracking:
                poses = estimator.track(frame.rgb, time=frame.captured or frame.time)
            else:
                poses = estimator.estimate(frame.rgb)
            stages = estimator.stage_ms
            self._times.append(sum(stages.values()))
        if stale := self._too_old(frame):
            if not self._stale:
                say(f"Frames older than {self.max_age} s get no pose. --max-age sets that.")
            poses = []
        if not self._frames:
            names = ", ".join(part.name for part in estimator.parts)
            say(f"Looking for {names} on {estimator.backend}, {estimator.precision}")
        self._frames, self._stale = self._frames + 1, self._stale + stale
        draw = partial(
            draw_overlay, frame.rgb, poses, estimator.parts, estimator.camera, self._preview
        )
        return Report(
            frame.index, frame.time, "stale" if stale else "ok", frame.dropped, poses,
            self._preview, self.T_robot_camera, stages, cache(draw),
        )  # fmt: skip

    def _too_old(self, frame: Frame) -> bool:
        return frame.captured is not None and time.monotonic() - frame.captured > self.max_age

    def _choose_lens(self, size: Size) -> None:
        if size == self._size:
            return
        camera = self.lenses.camera(self.source, size)
        if camera is None and not self._preview:
            say(f"{PREVIEW_BANNER} {self._remedy(size)}")
        self._size, self._preview = size, camera is None
        self.estimator.camera = camera or Camera.from_field_of_view(PREVIEW_DEGREES, *size)

    def _remedy(self, size: Size) -> str:
        identity = self.source.identity
        if identity and (unclaimed := unclaimed_path(identity, size)):
            paths = [shlex.quote(str(path)) for path in (unclaimed, stored_path(identity, size))]
            return (
                "Release 0.1 kept one calibration for this and similar addresses. If it is this "
                f"camera's, run `install -D -m 644 {' '.join(paths)}`. If not, calibrate again."
            )
        if not self.source.live:
            command = "--input BOARD_PICTURES -o camera.yaml"
        elif self.source.name.startswith(("Camera /", "csi://")):
            device = shlex.quote(self.source.name.removeprefix("Camera "))
            command = f"--camera {device} --size {size[0]}x{size[1]}"
        else:
            command = "--camera THE_SAME_SOURCE"
        return f"Run `fs6d-edge calibrate {command}`, or give --intrinsics or --fov."
