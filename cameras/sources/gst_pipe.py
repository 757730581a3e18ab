"""How frames come out of a GStreamer pipeline: packets on a pipe."""

import os
import re
import select
import struct
import time
from typing import IO

import cv2
import numpy as np

from fs6d_edge.cameras.sources.live import Capture, Connection

# A file is played at its own pace, and frames that the reader is too slow for are dropped. Only
# GStreamer knows the source's colour matrix and range, so it makes the colours. Rows of BGRx are
# never padded. rtpgstpay makes one packet of each frame, led by its caps when they are new, and
# multipartmux puts each packet's length before it. (`-v` prints caps too, but loses some.)
_SINK = (
    "! identity sync=true ! queue max-size-buffers=1 leaky=downstream ! videoconvert "
    "! video/x-raw,format=BGRx ! rtpgstpay mtu=2000000000 ! multipartmux ! fdsink sync=false"
)
_CHANNELS = 4
_LENGTH = re.compile(rb"Content-Length: (?P<bytes>\d+)\r\n\r\n")
# After RTP's twelve bytes: flags, and the type of an event if the packet is one.
_PACKET_HEADER = struct.Struct("12xBB6x")
_HAS_CAPS = 0x80
_STALL_S = 1.5


def sink_words(descriptor: int) -> list[str]:
    """The end of a pipeline that writes its frames to a pipe, as gst-launch's words."""
    return [*_SINK.split(), f"fd={descriptor}"]


def read_captures(pipe: IO[bytes], start_s: float) -> Connection:
    """Raises EOFError when the pipeline ends or stalls. Its first frame may take `start_s`."""
    shape = (0, 0, _CHANNELS)
    patience_s = start_s
    while True:
        length = _read_length(pipe, patience_s)
        captured = time.monotonic()
        packet = _read(pipe, length, _STALL_S)
        flags, event = _PACKET_HEADER.unpack_from(packet)
        start = _PACKET_HEADER.size
        if flags & _HAS_CAPS:
            caps_end = packet.index(b"\0", start)
            shape = _shape_in(bytes(packet[start:caps_end]))
            start = caps_end + 1
        if not event and start < len(packet):
            pixels = np.frombuffer(packet, np.uint8, offset=start)
            yield Capture(captured, pixels.reshape(shape), cv2.COLOR_BGRA2RGB)
            patience_s = _STALL_S


def _shape_in(caps: bytes) -> tuple[int, int, int]:
    sides = dict(re.findall(rb"(width|height)=\(int\)(\d+)", caps))
    return int(sides[b"height"]), int(sides[b"width"]), _CHANNELS


def _read_length(pipe: IO[bytes], patience_s: float) -> int:
    """Of the next packet. One byte is read at a time, so as to take none of the packet."""
    preamble = b""
    while True:
        preamble += _read(pipe, 1, patience_s)
        length = _LENGTH.search(preamble)
        if length:
            return int(length["bytes"])


def _read(pipe: IO[bytes], count: int, patience_s: float) -> bytearray:
    data = bytearray(count)
    rest = memoryview(data)
    while rest:
        ready, _, _ = select.select([pipe], [], [], patience_s)
        received = os.readv(pipe.fileno(), [rest]) if ready else 0
        if not received:
            raise EOFError
        rest = rest[received:]
    return data
