"""The true size of a file's frames. OpenCV stretches them all to one size."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2

from fs6d_edge.cameras.sources import matroska
from fs6d_edge.cameras.sources.base import Frame, Size
from fs6d_edge.cameras.sources.captures import ask_for_packets, frame_size, turn_degrees
from fs6d_edge.cameras.sources.codecs import Codec
from fs6d_edge.core.errors import InputError


def unstretched(
    frames: Iterator[Frame], name: str, codec: Codec | None, reopen: Callable[[], cv2.VideoCapture]
) -> Iterator[Frame]:
    """The file's `frames`, up to any that was coded at another size, which is an error."""
    if codec is None:
        yield from frames
        return
    packets = reopen()
    ask_for_packets(packets)
    is_on_its_side = turn_degrees(packets) % 180 != 0
    checked = set()
    for frame in frames:
        got, packet = packets.read()
        parameters = codec.parameters_in(packet.tobytes()) if got else b""
        if parameters and parameters not in checked:
            checked.add(parameters)
            width, height = _size_of(packet.tobytes(), codec)
            shape = (width, height) if is_on_its_side else (height, width)
            if width > 0 and shape != frame.rgb.shape[:2]:
                raise InputError(
                    f"{name} changes its frame size on the way, and cannot be read unstretched. "
                    "Cut it into one file for each size."
                )
        yield frame


def _size_of(key_frame: bytes, codec: Codec) -> Size:
    """FFmpeg parses the header, when it opens a video of that one frame."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "frame"
        path.write_bytes(matroska.opening(codec.matroska_id) + matroska.cluster(key_frame, 0))
        capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        size = frame_size(capture)
        capture.release()
    return size
