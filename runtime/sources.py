"""Frames from an image, a folder, a video, a URL or a camera, behind one iterator."""

import itertools
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.images import IMAGE_SUFFIXES, list_images, read_image

_TIMEOUT_MS = 10_000
_USUAL_FPS = 30.0


@dataclass(frozen=True)
class Frame:
    index: int
    time: float | None  # seconds: into a video, or since 1970 when live; None for still images
    rgb: Array


@dataclass
class Source:
    frames: Iterator[Frame]
    fps: float = _USUAL_FPS
    live: bool = False
    started: bool = False  # whether a frame has been dealt with

    def __iter__(self) -> Iterator[Frame]:
        for frame in self.frames:
            yield frame
            self.started = True


def open_input(where: str) -> Source:
    if "://" in where:
        # Only the host is named, since a URL may carry a password or a token.
        name = re.sub(r"(?<=://)(?:.*@)?([^/?#]*).*", r"\1", where)
        timeouts = [
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
            _TIMEOUT_MS,
            cv2.CAP_PROP_READ_TIMEOUT_MSEC,
            _TIMEOUT_MS,
        ]
        capture = cv2.VideoCapture(where, cv2.CAP_FFMPEG, timeouts)
        if not capture.isOpened():
            raise InputError(
                f"Cannot open the stream at {name}. Check the address and the password."
            )
        return _from_capture(capture, name, live=capture.get(cv2.CAP_PROP_FRAME_COUNT) <= 0)
    path = Path(where)
    if not path.exists():
        raise InputError(f"{path} does not exist. Give an image, a folder, a video or a URL.")
    if path.is_char_device():
        return open_camera(where)
    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
        paths = list_images(path) if path.is_dir() else [path]
        return Source(Frame(index, None, read_image(p)) for index, p in enumerate(paths))
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    if not capture.isOpened():
        raise InputError(
            f"{path} is damaged, or not a video or an image. Save it again as MP4, PNG or JPEG."
        )
    return _from_capture(capture, where, live=False)


def open_camera(device: str, size: tuple[int, int] | None = None) -> Source:
    """`device` is a path or an index; `size` is the width and height to ask for."""
    if not device.isdigit() and not Path(device).is_char_device():
        raise InputError(
            f"There is no camera at {device}. Plug it in, or look for it with `ls /dev/video*`."
        )
    capture = (
        cv2.VideoCapture(int(device))
        if device.isdigit()
        else cv2.VideoCapture(device, cv2.CAP_V4L2)
    )
    if not capture.isOpened():
        raise InputError(
            f"Cannot open camera {device}. "
            "Check that it is plugged in and free, and that you are in the video group."
        )
    capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)
    if size:
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
    return _from_capture(capture, f"Camera {device}", live=True)


def _from_capture(capture: cv2.VideoCapture, name: str, live: bool) -> Source:
    fps = capture.get(cv2.CAP_PROP_FPS)
    fps = fps if 0 < fps < 1000 else _USUAL_FPS
    return Source(_read(capture, name, live, fps), fps, live)


def _read(capture: cv2.VideoCapture, name: str, live: bool, fps: float) -> Iterator[Frame]:
    expected, seconds = capture.get(cv2.CAP_PROP_FRAME_COUNT), 0.0
    try:
        for index in itertools.count():
            got, bgr = capture.read()
            if not got:
                break
            seconds = time.time() if live else capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            yield Frame(index, seconds, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
    finally:
        capture.release()
    if live:
        raise InputError(f"{name} stopped giving frames after {index}. Check its connection.")
    # Some containers only estimate their count, from a duration and a rate that may vary.
    if index == 0 or max(index, seconds * fps) < 0.9 * expected - 2:
        raise InputError(
            f"{name} is damaged: it ends at frame {index} of {expected:.0f}. "
            "Copy or record it again."
        )
