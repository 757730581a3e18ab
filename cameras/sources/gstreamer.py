"""GStreamer pipelines and Jetson CSI cameras, through gst-launch: pip's OpenCV has no GStreamer."""

import re
import shlex
import shutil
from dataclasses import replace
from functools import partial

from fs6d_edge.cameras.sources.base import USUAL_FPS, Mode, Source
from fs6d_edge.cameras.sources.gst_launch import LAUNCHER, launch
from fs6d_edge.cameras.sources.live import open_live
from fs6d_edge.cameras.sources.secrets import without_credentials
from fs6d_edge.core.errors import InputError

_CSI_SIZE = (1280, 720)


def open_csi(address: str, mode: Mode) -> Source:
    """A Jetson's Bayer sensor, csi://N, through Argus and the hardware's colour converter."""
    sensor = address.removeprefix("csi://")
    if not sensor.isdigit():
        raise InputError(f"{address} names no sensor. Give csi://0 or csi://1.")
    width, height = mode.size or mode.preferred(address) or _CSI_SIZE
    fps = round(mode.fps or USUAL_FPS)
    pipeline = (
        f"nvarguscamerasrc sensor-id={sensor} ! video/x-raw(memory:NVMM),width={width},"
        f"height={height},framerate={fps}/1 ! nvvidconv ! video/x-raw,format=BGRx"
    )
    return _open(pipeline, name=address, identity=address, fps=fps, is_device=True)


def open_pipeline(pipeline: str) -> Source:
    """A pipeline as gst-launch takes it. A final appsink, as OpenCV's have, is left out."""
    pipeline = re.sub(r"!\s*appsink[^!]*$", "", pipeline)
    return _open(pipeline, "The GStreamer pipeline", without_credentials(pipeline), USUAL_FPS)


def _open(pipeline: str, name: str, identity: str, fps: float, is_device: bool = False) -> Source:
    if not shutil.which(LAUNCHER):
        raise InputError(
            f"{name} needs {LAUNCHER}. "
            "Run `sudo apt install gstreamer1.0-tools gstreamer1.0-plugins-good`."
        )
    try:
        words = shlex.split(pipeline)
    except ValueError as error:
        raise InputError(f"{name} has an unclosed quotation mark. Mend it.") from error
    connect = partial(launch, words, name)
    source = open_live(name, identity, connect(), connect, fps)
    return replace(source, is_device=is_device)
