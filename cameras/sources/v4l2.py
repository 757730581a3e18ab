"""USB and other V4L2 cameras."""

import math
import os
import time
from dataclasses import dataclass, replace
from pathlib import Path

import cv2

from fs6d_edge.cameras.sources.base import Mode, Size, Source
from fs6d_edge.cameras.sources.captures import frame_rate, frame_size, stamp_s
from fs6d_edge.cameras.sources.gstreamer import open_csi
from fs6d_edge.cameras.sources.live import Capture, Connection, open_live
from fs6d_edge.cameras.sources.pixel_formats import BAYER_FORMATS, pixel_formats
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.decoding import whole_picture
from fs6d_edge.core.errors import InputError

DEVICES = Path("/dev")
DESCRIPTIONS = Path("/sys/class/video4linux")
# Uncompressed frames larger than this overfill USB 2 at 30 a second.
_MOST_RAW_PIXELS = 640 * 480
# After this many damaged frames in a row, the camera is opened again.
_MOST_DAMAGED = 30
_STALL_S = 3
# A stamp that is older than this is taken to be on another clock.
_OLDEST_STAMP_S = 5


@dataclass(frozen=True)
class Device:
    """A V4L2 node, as the kernel describes it."""

    path: Path
    model: str
    identity: str  # the same after an unplug, when `path` may not be

    @classmethod
    def at(cls, path: Path) -> "Device":
        """The device at a node such as /dev/video0, or at a link to one."""
        folder = DESCRIPTIONS / path.resolve().name
        model = _text(folder / "name") or path.name
        usb = (folder / "device").resolve().parent
        port = usb.name if folder.exists() else ""
        # Without a serial number, two cameras of one model differ only in their ports.
        unit = _text(usb / "serial") or port
        index = _text(folder / "index")
        return cls(path, model, f"{model} {unit} {index}".strip())

    @property
    def is_csi(self) -> bool:
        """A Jetson's sensor that gives only raw Bayer data, and so needs Argus.

        A camera on the same connector with its own image processor, as most on GMSL have, gives
        YUV and is read like any other.
        """
        if not self.model.startswith("vi-output"):
            return False
        formats = pixel_formats(self.path)
        return bool(formats) and formats <= BAYER_FORMATS

    def calibration_key(self) -> str:
        """What its calibration is stored under: for a CSI sensor, its csi:// address."""
        if not self.is_csi:
            return self.identity
        sensors = [device.identity for device in list_devices() if device.is_csi]
        return f"csi://{sensors.index(self.identity)}"


def list_devices() -> list[Device]:
    """Every V4L2 node, in the order of their numbers."""
    names = [folder.name for folder in DESCRIPTIONS.glob("video*")]
    names.sort(key=lambda name: (len(name), name))
    return [Device.at(DEVICES / name) for name in names]


def open_camera(path: Path, mode: Mode) -> Source:
    """The camera at `path`. After an unplug it is found again, at whichever node it gets."""
    if not path.is_char_device():
        raise InputError(
            f"There is no camera at {path}. Plug it in, or list cameras with `fs6d-edge doctor`."
        )
    device = Device.at(path)
    if device.is_csi:
        return open_csi(device.calibration_key(), mode)
    asked = mode.size or mode.preferred(device.identity)
    capture = _open(path, asked, mode)
    width, height = frame_size(capture)
    if mode.size not in (None, (width, height)):
        capture.release()
        raise InputError(
            f"Camera {path} gives {width}×{height}, not the --size asked for. "
            f"List its sizes with `v4l2-ctl -d {path} --list-formats-ext`."
        )

    def reconnect() -> Connection:
        for candidate in (Device.at(path), *list_devices()):
            if candidate.identity == device.identity:
                yield from _frames(_open(candidate.path, asked, mode))
                return

    name = f"Camera {path}"
    source = open_live(name, device.identity, _frames(capture), reconnect, frame_rate(capture))
    return replace(source, is_device=True)


def _open(path: Path, size: Size | None, mode: Mode) -> cv2.VideoCapture:
    os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", str(_STALL_S))
    capture = cv2.VideoCapture(str(path), cv2.CAP_V4L2)
    if not capture.isOpened():
        raise InputError(
            f"Cannot open camera {path}. "
            "Check that it is plugged in and free, and that you are in the video group."
        )
    is_large = size is not None and math.prod(size) > _MOST_RAW_PIXELS
    if mode.mjpg or is_large:
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    if size:
        width, height = size
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
    if mode.fps:
        capture.set(cv2.CAP_PROP_FPS, mode.fps)
    return capture


def _frames(capture: cv2.VideoCapture) -> Connection:
    def decode() -> Array | None:
        _, bgr = capture.retrieve()
        return bgr

    damaged = 0
    try:
        while damaged < _MOST_DAMAGED and capture.grab():
            captured = _capture_time(capture)
            # Some USB cameras pad their JPEGs, and OpenCV does not show the bytes.
            bgr = whole_picture(decode, padded=True)
            if bgr is None:
                damaged += 1
            else:
                damaged = 0
                yield Capture(captured, bgr, cv2.COLOR_BGR2RGB)
    finally:
        capture.release()


def _capture_time(capture: cv2.VideoCapture) -> float:
    """Most drivers stamp each buffer on the monotonic clock."""
    now = time.monotonic()
    stamp = stamp_s(capture)
    return stamp if 0 <= now - stamp < _OLDEST_STAMP_S else now


def _text(path: Path) -> str:
    return path.read_text(errors="replace").strip() if path.is_file() else ""
