"""Frames to time a bundle on."""

import importlib.util
import itertools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.cameras.lenses import Lenses
from fs6d_edge.cameras.sources import open_source
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.crop import TEMPLATE_GREY
from fs6d_edge.core.errors import InputError
from fs6d_edge.model import DEMO_BUNDLE
from fs6d_edge.runtime.backends.base import Backend

DEMO_CLIP, DEMO_CAMERA = (DEMO_BUNDLE.with_name(name) for name in ("clip.mp4", "camera.yaml"))
_MOST_FRAMES = 100


@dataclass(frozen=True)
class Workload:
    name: str
    frames: list[Array]
    camera: Camera

    def describe(self) -> str:
        height, width = self.frames[0].shape[:2]
        return f"{self.name}, {len(self.frames)} frames of {width}×{height}"

    def resized(self, width: int, height: int) -> "Workload":
        """Enlarged to the height, and its edges drawn out to the width."""
        inner = round(self.frames[0].shape[1] * height / self.frames[0].shape[0])
        lens = self.camera.resized(inner, height)
        pad = (width - inner) // 2
        frames = [
            cv2.copyMakeBorder(
                cv2.resize(rgb, (inner, height)), 0, 0, pad, pad, cv2.BORDER_REPLICATE
            )
            for rgb in self.frames[:20]
        ]
        camera = Camera(lens.fx, lens.fy, lens.cx + pad, lens.cy, (), inner + 2 * pad, height)
        return Workload(self.name, frames, camera)


def choose(
    bundle: Path,
    input: str | None,
    intrinsics: Path | None,
    resized: bool = False,
    rectified: bool | None = None,
) -> Workload:
    """The user's frames, or the demo's clip, or a drawing of the bundle's first object."""
    if input is None and bundle.resolve() != DEMO_BUNDLE.resolve():
        return pasted(Bundle.load(bundle), [0])
    if input is not None and intrinsics is None:
        raise InputError("--input needs the camera's calibration. Give --intrinsics.")
    lenses = Lenses(Camera.load(intrinsics or DEMO_CAMERA), None, resized, rectified)
    source = open_source(input or str(DEMO_CLIP))
    frames = [frame.rgb for frame in itertools.islice(source.pictures(), _MOST_FRAMES)]
    height, width, _ = frames[0].shape
    camera = lenses.camera(source, (width, height))
    assert camera is not None
    return Workload(Path(input or "the demo's clip").name, frames, camera)


def pasted(bundle: Bundle, objects: Sequence[int], count: int = 20) -> Workload:
    """The objects' portraits in a grid on plain grey, swaying a little."""
    portraits, columns = (
        bundle.portraits.crops,
        math.ceil(math.sqrt(len(objects) * 1.2)),
    )
    rows = math.ceil(len(objects) / columns) if objects else 0
    side, frames = min(128, 600 // max(columns, 1), 460 // max(rows, 1)), []
    for n in range(count):
        frame = np.full((480, 640, 3), TEMPLATE_GREY, np.uint8)
        for place, index in enumerate(objects):
            sway = round(8 * math.sin(2 * math.pi * n / count))
            x = 320 + sway + (2 * (place % columns) - columns) * side // 2
            y = 240 + (2 * (place // columns) - rows) * side // 2
            frame[y : y + side, x : x + side] = cv2.resize(portraits[index], (side, side))
        frames.append(frame)
    return Workload(
        f"{len(objects)} drawn on grey", frames, Camera.from_field_of_view(55, 640, 480)
    )


def timed(work: Callable[[Array], object], frames: list[Array], seconds: float) -> list[float]:
    """Milliseconds for each frame, in turn and round again, for `seconds` after a warm-up."""
    for rgb in frames[:3]:
        work(rgb)
    times, end = [], time.perf_counter() + seconds
    # There and back, so that a clip has no cut.
    for rgb in itertools.cycle(frames[3:] + frames[-2:0:-1] + frames[:3]):
        start = time.perf_counter()
        work(rgb)
        times.append((time.perf_counter() - start) * 1000)
        if start > end and len(times) >= 5:
            break
    return times


def timed_on_a_crop(
    backend: Backend, bundle: Bundle, graphs: Sequence[str], wanted: Sequence[str], seconds: float
) -> list[float]:
    """Milliseconds for each run of `graphs` on the first object's portrait."""
    index, crops = np.zeros(1, np.int32), [bundle.portraits.crops[:1]] * 4
    return timed(
        lambda crop: backend.run(graphs, {"crops": crop, "object_index": index}, wanted),
        crops,
        seconds,
    )


def has_networks() -> bool:
    """Whether the PyTorch networks can be built, which the base install cannot do."""
    return all(importlib.util.find_spec(name) for name in ("torch", "timm"))
