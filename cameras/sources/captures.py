"""What an OpenCV capture says of itself, and of the frame that it grabbed last."""

import cv2

from fs6d_edge.cameras.sources.base import USUAL_FPS, Size

# A stream with no rate of its own may state that of its clock, which is this or more.
_CLOCK_FPS = 1000
_UNDECODED = -1


def frame_rate(capture: cv2.VideoCapture) -> float:
    """Frames a second: as stated, if that can be believed."""
    fps = capture.get(cv2.CAP_PROP_FPS)
    return fps if 0 < fps < _CLOCK_FPS else USUAL_FPS


def frame_size(capture: cv2.VideoCapture) -> Size:
    """The size of its frames, which is not positive if it is not open."""
    width = round(capture.get(cv2.CAP_PROP_FRAME_WIDTH))
    height = round(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
    return width, height


def four_character_code(capture: cv2.VideoCapture) -> bytes:
    """The name of its codec, such as MJPG."""
    unsigned = round(capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF
    return unsigned.to_bytes(4, "little")


def turn_degrees(capture: cv2.VideoCapture) -> float:
    """How far its frames are to be turned, as a phone's video may ask."""
    return capture.get(cv2.CAP_PROP_ORIENTATION_META)


def stamp_s(capture: cv2.VideoCapture) -> float:
    """The time of the last frame on the source's own clock, or 0 if it has none."""
    return capture.get(cv2.CAP_PROP_POS_MSEC) / 1000


def ask_for_packets(capture: cv2.VideoCapture) -> bool:
    """Have it give undecoded packets in place of frames. Returns whether it will."""
    return capture.set(cv2.CAP_PROP_FORMAT, _UNDECODED)
