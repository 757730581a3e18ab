"""An image's size from its header, since a small file can unpack to a billion pixels."""

import re
import struct

_PNG_START = b"\x89PNG"
JPEG_START = b"\xff\xd8\xff"
_JPEG_MARKER = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_JPEG_FRAME_HEADERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def stated_size(data: bytes) -> tuple[int, int] | None:
    """The width and height of a PNG or a JPEG. None for another format, or a broken header."""
    try:
        if data.startswith(_PNG_START):
            width, height = struct.unpack_from(">II", data, 16)
            return width, height
        if data.startswith(JPEG_START):
            return _jpeg_size(data)
    except struct.error:
        pass
    return None


def _jpeg_size(data: bytes) -> tuple[int, int] | None:
    """Each segment is skipped by its length, because one may hold a thumbnail's header."""
    position = 0
    while marker := _JPEG_MARKER.search(data, position):
        if marker[1][0] in _JPEG_FRAME_HEADERS:
            height, width = struct.unpack_from(">xHH", data, marker.end())
            return width, height
        position = marker.start(2) + int.from_bytes(marker[2], "big")
    return None
