"""Frames from files, cameras and streams, behind one iterator."""

from pathlib import Path

from fs6d_edge.cameras.sources import files, gstreamer, network, v4l2
from fs6d_edge.cameras.sources.base import Mode, Source
from fs6d_edge.core.errors import InputError

_LONGEST_FILE_NAME = 255


def open_source(where: str, mode: Mode | None = None, camera: bool = False) -> Source:
    """With `camera`, `where` must be live, and a number is a V4L2 index."""
    mode = mode or Mode()
    if where.startswith("csi://"):
        return gstreamer.open_csi(where, mode)
    if _is_pipeline(where):
        return gstreamer.open_pipeline(where)
    if "://" in where:
        return network.open_url(where)
    if camera or Path(where).is_char_device():
        device = f"/dev/video{where}" if where.isdigit() else where
        return v4l2.open_camera(Path(device), mode)
    if not Path(where).exists():
        raise InputError(f"{where} does not exist. Give an image, a folder, a video or a URL.")
    return files.open_path(Path(where))


def _is_pipeline(where: str) -> bool:
    """Whether it is GStreamer's. To ask after a file with too long a name would be an error."""
    return "!" in where and " " in where and not Path(where[:_LONGEST_FILE_NAME]).exists()
