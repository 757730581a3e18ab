"""GStreamer pipelines and Jetson CSI cameras, through gst-launch: pip's OpenCV has no GStreamer."""

import os
import re
import select
import shlex
import shutil
import subprocess
import tempfile
import time
from typing import IO

import cv2
import numpy as np

from fs6d_edge.core.errors import InputError
from fs6d_edge.runtime.sources.base import USUAL_FPS, Mode, Source
from fs6d_edge.runtime.sources.live import Connection, open_live
from fs6d_edge.runtime.sources.secrets import without_credentials

LAUNCHER = "gst-launch-1.0"
_START_S, _STALL_S = 10.0, 1.5
_CSI_SIZE = (1280, 720)
# Y4M says each frame's size. Its rows are unpadded when the width is a multiple of eight.
_TAIL = (
    "! queue max-size-buffers=1 leaky=downstream ! videoconvert ! video/x-raw,format=I420 "
    "! y4menc ! fdsink sync=true"
)


def open_csi(address: str, mode: Mode) -> Source:
    sensor = address.removeprefix("csi://")
    if not sensor.isdigit():
        raise InputError(f"{address} names no sensor. Give csi://0 or csi://1.")
    width, height = mode.size or mode.preferred(address) or _CSI_SIZE
    fps = round(mode.fps or USUAL_FPS)
    pipeline = (
        f"nvarguscamerasrc sensor-id={sensor} ! video/x-raw(memory:NVMM),width={width},"
        f"height={height},framerate={fps}/1 ! nvvidconv ! video/x-raw,format=I420"
    )
    return _open(pipeline, address, address, fps)


def open_pipeline(pipeline: str) -> Source:
    """A final appsink, as OpenCV's pipelines have, is left out."""
    pipeline = re.sub(r"!\s*appsink[^!]*$", "", pipeline)
    return _open(pipeline, "The GStreamer pipeline", without_credentials(pipeline), USUAL_FPS)


def _open(pipeline: str, name: str, identity: str, fps: float) -> Source:
    if not shutil.which(LAUNCHER):
        raise InputError(
            f"{name} needs {LAUNCHER}. "
            "Run `sudo apt install gstreamer1.0-tools gstreamer1.0-plugins-good`."
        )
    try:
        words = shlex.split(f"{pipeline} {_TAIL}")
    except ValueError as error:
        raise InputError(f"{name} has an unclosed quotation mark. Mend it.") from error
    return open_live(name, identity, _frames(words, name), lambda: _frames(words, name), fps)


def _frames(words: list[str], name: str) -> Connection:
    # nvarguscamerasrc logs to standard output, so frames get a pipe of their own.
    ours, theirs = os.pipe()
    with os.fdopen(ours, "rb", buffering=0) as pipe, tempfile.TemporaryFile() as messages:
        try:
            process = subprocess.Popen(
                [LAUNCHER, "-q", *words, f"fd={theirs}"], stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL, stderr=messages, pass_fds=[theirs],
                start_new_session=True,
            )  # fmt: skip
        finally:
            os.close(theirs)
        try:
            yield from _y4m(pipe, name)
        except EOFError as error:
            messages.seek(0)
            raise InputError(
                f"{name} gave no frame{_cause(messages.read(4096))}. Try it in {LAUNCHER}."
            ) from error
        finally:
            process.kill()
            process.wait()


def _cause(messages: bytes) -> str:
    """Only the element at fault is named: GStreamer's own words may repeat a password."""
    found = re.search(rb'(no element) "([a-z0-9_]+)"|(error) .*?:([a-z0-9_]+): ', messages, re.I)
    return f" ({' '.join(g.decode().lower() for g in found.groups() if g)})" if found else ""


def _y4m(pipe: IO[bytes], name: str) -> Connection:
    width, height, patience = 0, 0, _START_S
    while True:
        line = b""
        while not line.endswith(b"\n") and len(line) < 200:
            line += _read(pipe, 1, patience)
        if size := re.match(rb"YUV4MPEG2 .*\bW(\d+) H(\d+)", line):
            width, height = int(size[1]), int(size[2])
        if width % 8 or height % 2 or not line.startswith((b"YUV4MPEG2", b"FRAME")):
            raise InputError(
                f"{name} gives {width}×{height}. "
                "Ask for a width that divides by 8 and an even height."
            )
        if not size:
            captured, data = time.monotonic(), _read(pipe, width * height * 3 // 2, _STALL_S)
            yield captured, np.frombuffer(data, np.uint8).reshape(-1, width), cv2.COLOR_YUV2RGB_I420
            patience = _STALL_S


def _read(pipe: IO[bytes], count: int, patience: float) -> bytearray:
    data = bytearray(count)
    rest = memoryview(data)
    while rest:
        got = os.readv(pipe.fileno(), [rest]) if select.select([pipe], [], [], patience)[0] else 0
        if not got:
            raise EOFError
        rest = rest[got:]
    return data
