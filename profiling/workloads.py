"""Frames to time a bundle on."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.cameras.lenses import Lenses
from fs6d_edge.cameras.sources import open_source
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.crop import CROP_SIDE, TEMPLATE_GREY
from fs6d_edge.core.errors import InputError
from fs6d_edge.model import DEMO_BUNDLE
from fs6d_edge.serving.recording import recording

VGA = (640, 480)
FULL_HD = (1920, 1080)
ULTRA_HD = (3840, 2160)

_DEMO_CLIP = DEMO_BUNDLE.with_name("clip.mp4")
_DEMO_CAMERA = DEMO_BUNDLE.with_name("camera.yaml")
# The frames are all kept in memory, where one of 4K takes 25 MB.
_MOST_FRAMES = 100
_MOST_RESIZED_FRAMES = 20
_FRAMES_A_SECOND = 30
# The grid of portraits is about as oblong as the frame, and leaves room to sway.
_GRID_ASPECT = 1.2
_GRID_WIDTH_PX = 600
_GRID_HEIGHT_PX = 460
_SWAY_PX = 8
_FIELD_OF_VIEW_DEG = 55


@dataclass(frozen=True)
class Workload:
    """RGB frames of one size, and their camera."""

    name: str
    frames: list[Array]
    camera: Camera

    @property
    def size(self) -> tuple[int, int]:
        """The frames' width and height."""
        height, width, _ = self.frames[0].shape
        return width, height

    def describe(self) -> str:
        """One line for a report."""
        width, height = self.size
        return f"{self.name}, {len(self.frames)} frames of {width}×{height}"

    def resized(self, width: int, height: int) -> "Workload":
        """Enlarged to the height, and its edges drawn out to the width."""
        own_width, own_height = self.size
        inner_width = round(own_width * height / own_height)
        border = (width - inner_width) // 2
        frames = []
        for rgb in self.frames[:_MOST_RESIZED_FRAMES]:
            enlarged = cv2.resize(rgb, (inner_width, height))
            frames.append(cv2.copyMakeBorder(enlarged, 0, 0, border, border, cv2.BORDER_REPLICATE))
        inner = self.camera.resized(inner_width, height)
        whole_width = inner_width + 2 * border
        camera = Camera(inner.fx, inner.fy, inner.cx + border, inner.cy, (), whole_width, height)
        return Workload(self.name, frames, camera)


def choose(
    bundle: Path,
    input: str | None = None,
    intrinsics: Path | None = None,
    resized: bool = False,
    rectified: bool | None = None,
) -> Workload:
    """The user's frames, or the demo's clip, or a drawing of the bundle's first object."""
    if input is None and bundle.resolve() != DEMO_BUNDLE.resolve():
        return pasted(Bundle.load(bundle), [0])
    if input is not None and intrinsics is None:
        raise InputError("--input needs the camera's calibration. Give --intrinsics.")
    lenses = Lenses(Camera.load(intrinsics or _DEMO_CAMERA), None, resized, rectified)
    source = open_source(input or str(_DEMO_CLIP))
    frames = [frame.rgb for frame in itertools.islice(source.pictures(), _MOST_FRAMES)]
    height, width, _ = frames[0].shape
    camera = lenses.camera(source, (width, height))
    assert camera is not None
    return Workload(Path(input or "the demo's clip").name, frames, camera)


def pasted(bundle: Bundle, objects: Sequence[int], count: int = 20) -> Workload:
    """So many frames of the objects' portraits in a grid on plain grey, swaying a little."""
    portraits = bundle.portraits.crops[list(objects)]
    frames = []
    for number in range(count):
        sway_px = round(_SWAY_PX * math.sin(2 * math.pi * number / count))
        frames.append(_in_a_grid(portraits, sway_px))
    camera = Camera.from_field_of_view(_FIELD_OF_VIEW_DEG, *VGA)
    return Workload(f"{len(objects)} drawn on grey", frames, camera)


def with_instances(bundle: Bundle, instances: int) -> Workload:
    """So many portraits in each frame, of each of the bundle's objects in turn."""
    return pasted(bundle, [place % len(bundle.parts) for place in range(instances)])


def write_video(path: Path, frames: Iterable[Array]) -> None:
    """For the commands that are measured on a file."""
    with recording(path, _FRAMES_A_SECOND) as add:
        for rgb in frames:
            add(rgb)


def _in_a_grid(portraits: Array, sway_px: int) -> Array:
    width, height = VGA
    rgb = np.full((height, width, 3), TEMPLATE_GREY, np.uint8)
    if not len(portraits):
        return rgb
    columns = math.ceil(math.sqrt(len(portraits) * _GRID_ASPECT))
    rows = math.ceil(len(portraits) / columns)
    side = min(CROP_SIDE, _GRID_WIDTH_PX // columns, _GRID_HEIGHT_PX // rows)
    left = (width - columns * side) // 2 + sway_px
    top = (height - rows * side) // 2
    for place, portrait in enumerate(portraits):
        row, column = divmod(place, columns)
        x = left + column * side
        y = top + row * side
        rgb[y : y + side, x : x + side] = cv2.resize(portrait, (side, side))
    return rgb
