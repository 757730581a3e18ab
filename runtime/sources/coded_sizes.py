"""The true size of a file's H.264 or H.265 frames. OpenCV stretches them all to one size."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2

from fs6d_edge.core.errors import InputError
from fs6d_edge.runtime.sources.base import Frame, Size

# A sequence parameter set, which states the size, up to the next start code.
_H264 = re.compile(rb"\0\0\x01[\x27\x47\x67].*?\0\0\x01", re.DOTALL)
_H265 = re.compile(rb"\0\0\x01\x42\x01.*?\0\0\x01", re.DOTALL)
_PARAMETERS = {b"h264": _H264, b"avc1": _H264, b"hevc": _H265, b"hvc1": _H265, b"hev1": _H265}


def unstretched(frames: Iterator[Frame], path: Path, codec: bytes) -> Iterator[Frame]:
    """The file's `frames`, up to any that was coded at another size, which is an error."""
    pattern = _PARAMETERS.get(codec.lower())
    if pattern is None:
        yield from frames
        return
    packets = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
    is_turned = packets.get(cv2.CAP_PROP_ORIENTATION_META) % 180 != 0
    checked = set()
    for frame in frames:
        got, packet = packets.read()
        parameters = pattern.search(packet.tobytes()) if got else None
        if parameters and parameters[0] not in checked:
            checked.add(parameters[0])
            width, height = _size_of(packet.tobytes())
            shape = (width, height) if is_turned else (height, width)
            if width > 0 and shape != frame.rgb.shape[:2]:
                raise InputError(
                    f"{path} changes its frame size on the way, and cannot be read unstretched. "
                    "Cut it into one file for each size."
                )
        yield frame


def _size_of(key_frame: bytes) -> Size:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "frame"
        path.write_bytes(key_frame)
        capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        width = round(capture.get(cv2.CAP_PROP_FRAME_WIDTH))
        height = round(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        capture.release()
    return width, height
