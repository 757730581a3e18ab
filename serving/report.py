"""One frame's result, and the functions that take it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from fs6d_edge.core.arrays import Array
from fs6d_edge.runtime.poses import Pose

# With "ok", no poses means that nothing is in view.
Status = Literal["ok", "stale", "lost"]


@dataclass(frozen=True)
class Report:
    """What was found in one frame, or word that the camera is lost."""

    frame: int | None  # its index in the source; None while the camera is lost
    time: float | None  # seconds: into a video, or since 1970 when live; None for still images
    status: Status
    dropped: int  # live frames passed over so far
    poses: list[Pose] = field(default_factory=list)
    preview: bool = False  # the intrinsics are a guess, so nothing metric may be shown
    T_robot_camera: Array | None = None  # 4x4, as the user gave it
    stage_ms: dict[str, float] = field(default_factory=dict)
    overlay: Callable[[], Array] | None = None  # drawn only if it is called


Sink = Callable[[Report], None]


def overlays_to(show: Callable[[Array], None]) -> Sink:
    """A sink that draws each report's overlay, and hands it to `show`."""

    def sink(report: Report) -> None:
        if report.overlay:
            show(report.overlay())

    return sink
