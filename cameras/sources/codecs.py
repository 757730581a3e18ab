"""The codecs whose frame size can change on the way, and where their packets state it."""

import re
from dataclasses import dataclass

import cv2

from fs6d_edge.cameras.sources.captures import four_character_code


@dataclass(frozen=True)
class Codec:
    """One whose key frames can state a new size."""

    matroska_id: bytes
    size_header: bytes  # a pattern, whose one group holds the size

    def parameters_in(self, packet: bytes) -> bytes:
        """The packet's header that states the size, unparsed. Empty if it has none."""
        found = re.search(self.size_header, packet, re.DOTALL)
        return found.group(1) if found else b""


# The headers are the sequence parameter set, the sequence header, the video object layer, and for
# VP8 and VP9 what follows a key frame's start code.
_H264 = Codec(b"V_MPEG4/ISO/AVC", rb"\0\0\x01([\x27\x47\x67].*?)\0+\0\x01")
_H265 = Codec(b"V_MPEGH/ISO/HEVC", rb"\0\0\x01(\x42\x01.*?)\0+\0\x01")
_MPEG2 = Codec(b"V_MPEG2", rb"\0\0\x01\xb3(...)")
_MPEG4 = Codec(b"V_MPEG4/ISO/ASP", rb"\0\0\x01([\x20-\x2f].*?)\0\0\x01")
_VP8 = Codec(b"V_VP8", rb"\A...\x9d\x01\x2a(....)")
_VP9 = Codec(b"V_VP9", rb"\A.\x49\x83\x42(.....)")
_NAMES = {
    _H264: (b"h264", b"avc1"),
    _H265: (b"hevc", b"hvc1", b"hev1"),
    _MPEG2: (b"mpg2",),
    _MPEG4: (b"fmp4", b"mp4v", b"xvid", b"divx"),
    _VP8: (b"vp80",),
    _VP9: (b"vp90", b"vp09"),
}


def codec_of(capture: cv2.VideoCapture) -> Codec | None:
    """The capture's codec, or None if it is not one of these."""
    name = four_character_code(capture).lower()
    return next((codec for codec, names in _NAMES.items() if name in names), None)
