"""The live loop: from a source's frames, through an estimator, to sinks."""

import logging
import statistics
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from fs6d_edge.cameras.lenses import Lenses
from fs6d_edge.cameras.sources.base import Frame, Lost, Source
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.runtime.estimator import Estimator
from fs6d_edge.runtime.poses import Pose
from fs6d_edge.serving.lens_choice import LensChoice
from fs6d_edge.serving.overlay import draw_overlay
from fs6d_edge.serving.report import Report, Sink

MAX_AGE_S = 0.5
# A live run may never end, so only its last frames' times are kept.
_TIMED_FRAMES = 1000
log = logging.getLogger("fs6d_edge")


@dataclass(frozen=True, eq=False)
class LoopSettings:
    """How frames become reports."""

    # These set the estimator's camera for each size of frame. None leaves it as it is.
    lenses: Lenses | None = None
    track: bool | None = None  # None tracks in all but still images
    max_age: float = MAX_AGE_S  # seconds after capture at which a live frame gives no pose
    T_robot_camera: Array | None = None  # 4x4, to report each pose in the robot's frame too

    def __post_init__(self) -> None:
        if not self.max_age > 0:
            raise InputError(f"--max-age is {self.max_age}. Give seconds, above zero.")


@dataclass
class Summary:
    """How many frames a loop took, and how long they took."""

    frames: int = 0
    stale_frames: int = 0
    recent_ms: deque[float] = field(default_factory=lambda: deque(maxlen=_TIMED_FRAMES))

    def describe(self) -> str:
        """In one line."""
        clauses = [f"{self.frames} frame(s)"]
        if self.recent_ms:
            clauses.append(f"median {statistics.median(self.recent_ms):.1f} ms each")
        if self.stale_frames:
            clauses.append(f"{self.stale_frames} too old")
        return ", ".join(clauses)


def run_loop(
    source: Source,
    estimator: Estimator,
    sinks: Sequence[Sink],
    settings: LoopSettings | None = None,
) -> Summary:
    """Hand each frame's report to every sink, until the source ends or its `stop` is called.

    It may run on any thread, and closes nothing. Its messages go to the logger "fs6d_edge".
    """
    reporter = _Reporter(source, estimator, settings or LoopSettings())
    for frame in source:
        report = reporter.report(frame)
        for sink in sinks:
            sink(report)
    return reporter.summary


class _Reporter:
    """Makes one source's reports, and keeps count."""

    def __init__(self, source: Source, estimator: Estimator, settings: LoopSettings) -> None:
        self.summary = Summary()
        self._estimator = estimator
        self._settings = settings
        self._tracks = source.consecutive if settings.track is None else settings.track
        self._lens = LensChoice(settings.lenses, source) if settings.lenses else None

    def report(self, frame: Frame | Lost) -> Report:
        if isinstance(frame, Lost):
            self._estimator.skip()
            return Report(frame=None, time=frame.time, status="lost", dropped=frame.dropped)
        is_preview = self._choose_camera(frame)
        poses = []
        stage_ms = {}
        if not self._is_too_old(frame):
            poses = self._find_poses(frame)
            stage_ms = self._estimator.stage_ms
            self.summary.recent_ms.append(sum(stage_ms.values()))
        # It may have grown too old while its poses were found.
        is_stale = self._is_too_old(frame)
        if is_stale:
            poses = []
            self._count_stale_frame()
        self._count_frame()
        parts = self._estimator.parts
        draw = partial(draw_overlay, frame.rgb, poses, parts, self._estimator.camera, is_preview)
        return Report(
            frame=frame.index,
            time=frame.time,
            status="stale" if is_stale else "ok",
            dropped=frame.dropped,
            poses=poses,
            preview=is_preview,
            T_robot_camera=self._settings.T_robot_camera,
            stage_ms=stage_ms,
            overlay=cache(draw),
        )

    def _choose_camera(self, frame: Frame) -> bool:
        """Give the estimator this frame's camera. Returns whether that is only a guess."""
        if self._lens is None:
            return False
        height, width = frame.rgb.shape[:2]
        self._estimator.camera = self._lens.camera_for((width, height))
        return self._lens.is_preview

    def _is_too_old(self, frame: Frame) -> bool:
        if frame.captured is None:
            return False
        return time.monotonic() - frame.captured > self._settings.max_age

    def _find_poses(self, frame: Frame) -> list[Pose]:
        if not self._tracks:
            return self._estimator.estimate(frame.rgb)
        # A live frame's `time` is on the wall clock, which jumps when it is set.
        steady_time = frame.time if frame.captured is None else frame.captured
        return self._estimator.track(frame.rgb, time=steady_time)

    def _count_stale_frame(self) -> None:
        if self.summary.stale_frames == 0:
            max_age = self._settings.max_age
            log.warning("Frames older than %s s get no pose. --max-age sets that.", max_age)
        self.summary.stale_frames += 1

    def _count_frame(self) -> None:
        # Not said at the start, so that a source that cannot be used gives its error alone.
        if self.summary.frames == 0:
            estimator = self._estimator
            names = ", ".join(part.name for part in estimator.parts)
            log.info("Looking for %s on %s, %s", names, estimator.backend, estimator.precision)
        self.summary.frames += 1
