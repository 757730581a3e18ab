"""USB and other V4L2 cameras."""

import os
import time
from dataclasses import dataclass, replace
from pathlib import Path

import cv2

from fs6d_edge.cameras.sources.base import Mode, Size, Source
from fs6d_edge.cameras.sources.files import frame_rate
from fs6d_edge.cameras.sources.gstreamer import open_csi
from fs6d_edge.cameras.sources.live import Connection, open_live
from fs6d_edge.cameras.sources.pixel_formats import BAYER_FORMATS, pixel_formats
from fs6d_edge.core.decoding import whole_picture
from fs6d_edge.core.errors import InputError

DEVICES, DESCRIPTIONS = Path("/dev"), Path("/sys/class/video4linux")
# Uncompressed frames larger than this overfill USB 2 at 30 a second.
_MOST_RAW_PIXELS = 640 * 480
# After this many damaged frames in a row, the camera is opened again.
_MOST_DAMAGED = 30


@dataclass(frozen=True)
class Device:
    path: Path
    model: str
    identity: str  # the same after an unplug, when `path` may not be

    @classmethod
    def at(cls, path: Path) -> "Device":
        folder = DESCRIPTIONS / path.resolve().name
        usb, model = (folder / "device").resolve().parent, _text(folder / "name") or path.name
        # Without a serial number, two cameras of one model differ only in their ports.
        unit = _text(usb / "serial") or (usb.name if folder.exists() else "")
        return cls(path, model, f"{model} {unit} {_text(folder / 'index')}".strip())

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
        """For a CSI sensor, its csi:// address."""
        if not self.is_csi:
            return self.identity
        sensors = [device.identity for device in list_devices() if device.is_csi]
        return f"csi://{sensors.index(self.identity)}"


def list_devices() -> list[Device]:
    folders = sorted(DESCRIPTIONS.glob("video*"), key=lambda f: (len(f.name), f.name))
    return [Device.at(DEVICES / folder.name) for folder in folders]


def open_camera(path: Path, mode: Mode) -> Source:
    if not path.is_char_device():
        raise InputError(
            f"There is no camera at {path}. Plug it in, or list cameras with `fs6d-edge doctor`."
        )
    device = Device.at(path)
    if device.is_csi:
        return open_csi(device.calibration_key(), mode)
    asked = mode.size or mode.preferred(device.identity)
    capture = _open(path, asked, mode)
    size = (
        round(capture.get(cv2.CAP_PROP_FRAME_WIDTH)),
        round(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)),
    )
    if mode.size not in (None, size):
        capture.release()
        raise InputError(
            f"Camera {path} gives {size[0]}×{size[1]}, not the --size asked for. "
            f"List its sizes with `v4l2-ctl -d {path} --list-formats-ext`."
        )

    def reconnect() -> Connection:
        same = [d.path for d in (Device.at(path), *list_devices()) if d.identity == device.identity]
        if same:
            yield from _frames(_open(same[0], asked, mode))

    name = f"Camera {path}"
    source = open_live(name, device.identity, _frames(capture), reconnect, frame_rate(capture))
    return replace(source, is_device=True)


def _open(path: Path, size: Size | None, mode: Mode) -> cv2.VideoCapture:
    os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "3")  # seconds, for a stall
    capture = cv2.VideoCapture(str(path), cv2.CAP_V4L2)
    if not capture.isOpened():
        raise InputError(
            f"Cannot open camera {path}. "
            "Check that it is plugged in and free, and that you are in the video group."
        )
    if mode.mjpg or (size and size[0] * size[1] > _MOST_RAW_PIXELS):
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    if size:
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
    if mode.fps:
        capture.set(cv2.CAP_PROP_FPS, mode.fps)
    return capture


def _frames(capture: cv2.VideoCapture) -> Connection:
    damaged = 0
    try:
        while damaged < _MOST_DAMAGED and capture.grab():
            # Most drivers stamp each buffer on the monotonic clock.
            now, stamp = time.monotonic(), capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            # Some USB cameras pad their JPEGs, and OpenCV does not show the bytes.
            bgr = whole_picture(lambda: capture.retrieve()[1], padded=True)
            damaged = damaged + 1 if bgr is None else 0
            if bgr is not None:
                yield stamp if 0 <= now - stamp < 5 else now, bgr, cv2.COLOR_BGR2RGB
    finally:
        capture.release()


def _text(path: Path) -> str:
    return path.read_text(errors="replace").strip() if path.is_file() else ""
