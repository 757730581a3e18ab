"""What every source gives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from fs6d_edge.core.arrays import Array

USUAL_FPS = 30.0
Size = tuple[int, int]  # width, height


@dataclass(frozen=True)
class Frame:
    """One picture from a source, and when it was taken."""

    index: int  # a live source counts the frames that it dropped too
    time: float | None  # seconds: into a video, or since 1970 when live; None for still images
    rgb: Array
    captured: float | None = None  # on the monotonic clock, when live
    dropped: int = 0  # so far


@dataclass(frozen=True)
class Lost:
    """Takes a frame's place, twice a second, while a live source gives none."""

    time: float
    dropped: int


@dataclass(frozen=True)
class Mode:
    """What to ask of a camera."""

    size: Size | None = None  # it is an error if the camera gives another
    fps: float | None = None
    mjpg: bool = False
    # The size to ask for when `size` is None, from the camera's identity.
    preferred: Callable[[str], Size | None] = lambda _: None


@dataclass(frozen=True)
class Source:
    """An open file, camera or stream. Iterate over it once."""

    name: str  # without any password
    frames: Iterator[Frame | Lost]
    fps: float = USUAL_FPS
    consecutive: bool = True  # each frame follows from the last, so objects can be tracked
    identity: str | None = None  # of a live source: what its calibration is stored under
    stop: Callable[[], None] = lambda: None  # ends a live source's iteration; safe in a signal
    is_device: bool = False  # its frames come straight from a sensor, so they are raw

    @property
    def live(self) -> bool:
        """Whether its frames come as they are taken, and without end."""
        return self.identity is not None

    def __iter__(self) -> Iterator[Frame | Lost]:
        return self.frames

    def pictures(self) -> Iterator[Frame]:
        """Its frames, without word of any loss."""
        return (frame for frame in self.frames if isinstance(frame, Frame))
