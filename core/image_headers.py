"""An image's size from its header, since a small file can unpack to a billion pixels."""

import re
import struct

_PNG_START = b"\x89PNG"
_PNG_SIZE = struct.Struct(">16xII")  # after the signature, and the first chunk's length and name
JPEG_START = b"\xff\xd8\xff"
JPEG_END = b"\xff\xd9"
_JPEG_SEGMENT = re.compile(rb"\xff(?P<marker>[\xc0-\xcf\xda-\xfe])(?P<length>..)", re.DOTALL)
_JPEG_SIZE = struct.Struct(">xHH")  # after a byte for the precision
# The three markers that are left out share the range, but start tables or are reserved.
_JPEG_FRAME_HEADERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def stated_size(data: bytes) -> tuple[int, int] | None:
    """The width and height of a PNG or a JPEG. None for another format, or a broken header."""
    try:
        if data.startswith(_PNG_START):
            width, height = _PNG_SIZE.unpack_from(data)
            return width, height
        if data.startswith(JPEG_START):
            return _jpeg_size(data)
    except struct.error:
        pass
    return None


def _jpeg_size(data: bytes) -> tuple[int, int] | None:
    """Each segment is skipped by its length, because one may hold a thumbnail's header."""
    position = 0
    while segment := _JPEG_SEGMENT.search(data, position):
        if ord(segment["marker"]) in _JPEG_FRAME_HEADERS:
            height, width = _JPEG_SIZE.unpack_from(data, segment.end())
            return width, height
        position = segment.start("length") + int.from_bytes(segment["length"], "big")
    return None
