"""One frame's result."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from fs6d_edge.core.arrays import Array
from fs6d_edge.runtime.poses import Pose

# With "ok", no poses means that nothing is in view.
Status = Literal["ok", "stale", "lost"]


@dataclass(frozen=True)
class Report:
    frame: int | None
    time: float | None
    status: Status
    dropped: int
    poses: list[Pose] = field(default_factory=list)
    preview: bool = False  # the intrinsics are a guess, so nothing metric may be shown
    T_robot_camera: Array | None = None
    stage_ms: dict[str, float] = field(default_factory=dict)
    overlay: Callable[[], Array] | None = None  # drawn only if it is called


Sink = Callable[[Report], None]
