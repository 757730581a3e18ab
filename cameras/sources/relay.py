"""A stream's frames at their true size.

OpenCV gives every frame of a capture the first one's size. So the connection is read undecoded,
and each run of packets with the same parameters goes through a pipe to a capture of its own.
"""

import itertools
import os
import re
import sys
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass

import cv2

from fs6d_edge.cameras.sources import matroska
from fs6d_edge.cameras.sources.captures import ask_for_packets, stamp_s, turn_degrees
from fs6d_edge.cameras.sources.codecs import Codec, codec_of
from fs6d_edge.cameras.sources.decoders import Grabbed, grabbed_frames
from fs6d_edge.cameras.sources.ffmpeg import open_capture
from fs6d_edge.cameras.sources.pipes import wide_pipe

_KEY_FRAME_WAIT_S = 10.0
_PROBE_ONE_PACKET = "probesize;32|fpsprobesize;0"
_FFMPEG_4 = re.compile(r"avformat:\s+YES \(58\.")  # in OpenCV's account of its build


@dataclass(frozen=True)
class _Packet:
    """One coded frame."""

    data: bytes
    seconds: float
    parameters: bytes  # the last that a packet stated
    setup: bytes  # what a decoder needs besides, to start at this packet


def stream_frames(capture: cv2.VideoCapture, name: str) -> Generator[Grabbed, None, None]:
    """As `grabbed_frames`, but that a change of size is followed."""
    codec = codec_of(capture)
    is_turned = turn_degrees(capture) != 0
    if codec is None or is_turned or not _is_relayed() or not ask_for_packets(capture):
        yield from grabbed_frames(capture, name)
        return
    for _, run in itertools.groupby(_packets(capture, codec), lambda packet: packet.parameters):
        is_finished = yield from _decoded(run, codec, name)
        if not is_finished:
            return


def _is_relayed() -> bool:
    """On FFmpeg 4, as JetPack 6 has, OpenCV follows the size itself. Windows cannot pass a pipe."""
    has_ffmpeg_4 = _FFMPEG_4.search(cv2.getBuildInformation())
    return not has_ffmpeg_4 and sys.platform != "win32"


def _packets(capture: cv2.VideoCapture, codec: Codec) -> Iterator[_Packet]:
    """From the first key frame on."""
    began = time.monotonic()
    announced = _announced_setup(capture)
    parameters = b""
    has_started = False
    while capture.grab():
        arrival = time.monotonic() - began
        got, array = capture.retrieve()
        data = array.tobytes() if got else b""
        if capture.get(cv2.CAP_PROP_LRF_HAS_KEY_FRAME):
            has_started = True
            parameters = codec.parameters_in(data) or parameters
        if has_started:
            # OpenCV 4.8 stamps only what it decodes.
            seconds = stamp_s(capture) or arrival
            # A decoder would take its size from the announcement, even where that is out of date.
            setup = b"" if parameters else announced
            yield _Packet(data, seconds, parameters, setup)
        elif arrival > _KEY_FRAME_WAIT_S:
            return


def _announced_setup(capture: cv2.VideoCapture) -> bytes:
    """An RTSP camera may give its parameter sets only when it describes the stream."""
    channel = round(capture.get(cv2.CAP_PROP_CODEC_EXTRADATA_INDEX))
    got, setup = capture.retrieve(flag=channel)
    return setup.tobytes() if got and setup is not None else b""


def _decoded(run: Iterator[_Packet], codec: Codec, name: str) -> Generator[Grabbed, None, bool]:
    """The frames of one run of packets. Returns whether the decoder took the whole run."""
    first = next(run)
    pieces = _as_matroska(first, run, codec)
    # Packets that wait for a slow decoder should wait in here, with their time of arrival taken.
    reading, writing = wide_pipe()
    finished = threading.Event()
    # A packet need not give a frame at once, so the decoder cannot be fed between its frames.
    feeder = threading.Thread(target=_feed, args=(writing, pieces, finished), daemon=True)
    feeder.start()
    decoder = cv2.VideoCapture()
    try:
        address = f"pipe:{reading}"
        decoder = open_capture(address, _PROBE_ONE_PACKET, _KEY_FRAME_WAIT_S, _KEY_FRAME_WAIT_S)
        for seconds, decode in grabbed_frames(decoder, name):
            yield first.seconds + seconds, decode
    finally:
        decoder.release()
        os.close(reading)
        feeder.join()
    return finished.is_set()


def _as_matroska(first: _Packet, rest: Iterator[_Packet], codec: Codec) -> Iterator[bytes]:
    yield matroska.opening(codec.matroska_id, first.setup)
    for packet in itertools.chain([first], rest):
        yield matroska.cluster(packet.data, packet.seconds)


def _feed(writing: int, pieces: Iterator[bytes], finished: threading.Event) -> None:
    with suppress(BrokenPipeError, cv2.error), open(writing, "wb") as pipe:
        for piece in pieces:
            pipe.write(piece)
            pipe.flush()
        finished.set()
