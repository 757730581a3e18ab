"""From what an FFmpeg capture has grabbed to pixels that can be trusted."""

from collections.abc import Callable, Iterator

import cv2

from fs6d_edge.cameras.sources.captures import (
    ask_for_packets,
    four_character_code,
    stamp_s,
    turn_degrees,
)
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.images import decode_image

# Gives the BGR pixels of the frame that was grabbed last, or None if it is damaged.
Decoder = Callable[[], Array | None]
# A frame's time on the stream's clock, or 0 if it has none, and its decoder.
Grabbed = tuple[float, Decoder]


def grabbed_frames(capture: cv2.VideoCapture, name: str) -> Iterator[Grabbed]:
    """Each frame, until one cannot be grabbed."""
    decode = decoder_for(capture, name)
    while capture.grab():
        yield stamp_s(capture), decode


def decoder_for(capture: cv2.VideoCapture, name: str) -> Decoder:
    """The capture's decoder. Ask for it before the first frame is grabbed."""
    is_jpeg = four_character_code(capture) == b"MJPG"
    is_turned = turn_degrees(capture) != 0
    # FFmpeg hides a JPEG's damage, and OpenCV stretches every frame to the first one's size.
    undecoded = is_jpeg and not is_turned and ask_for_packets(capture)

    def decode() -> Array | None:
        got, data = capture.retrieve()
        if not got:
            return None
        return decode_image(data.tobytes(), name) if undecoded else data

    return decode
