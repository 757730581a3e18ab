"""Whether a video file is as long as its container says. FFmpeg plays what there is, silently."""

import struct
from pathlib import Path
from typing import BinaryIO

from fs6d_edge.cameras.sources import matroska

_TRANSPORT_PACKET = 188
_TRANSPORT_SYNC = b"G"  # starts each packet
_RIFF_START = b"RIFF"
_RIFF_HEADER_BYTES = 8  # that name, and then a size
_UNFINISHED_RIFF = 0xFFFFFFFF
_MP4_BOX = struct.Struct(">I4sQ")  # size, kind, and perhaps a longer size
_MP4_KIND = slice(4, 8)
_MP4_FIRST_KINDS = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
# Two sizes of a box that stand for something else.
_MP4_TO_THE_END = 0
_MP4_LONG_SIZE = 1
_MATROSKA_ID_BYTES = 4
_MATROSKA_MOST_SIZE_BYTES = 8


def is_cut_short(path: Path) -> bool:
    """For MP4, MOV, AVI, Matroska, WebM and MPEG-TS. False for a file that states no length."""
    length = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(2 * _TRANSPORT_PACKET)
        if start[::_TRANSPORT_PACKET] == 2 * _TRANSPORT_SYNC:
            return length % _TRANSPORT_PACKET != 0
        if start.startswith(_RIFF_START):
            return _riff_length(file) > length
        if start.startswith(matroska.HEADER):
            return _matroska_length(file) > length
        return start[_MP4_KIND] in _MP4_FIRST_KINDS and _mp4_length(file) > length


def _riff_length(file: BinaryIO) -> int:
    """A large AVI is several RIFF chunks, one after another."""
    end = 0
    while True:
        header = _read_at(file, end, _RIFF_HEADER_BYTES)
        size = int.from_bytes(header.removeprefix(_RIFF_START), "little")
        if not header.startswith(_RIFF_START) or size == _UNFINISHED_RIFF:
            return end
        end += _RIFF_HEADER_BYTES + size


def _mp4_length(file: BinaryIO) -> int:
    end = 0
    while True:
        header = _read_at(file, end, _MP4_BOX.size)
        if len(header) < _MP4_BOX.size:
            return end
        size, kind, long_size = _MP4_BOX.unpack(header)
        if size == _MP4_LONG_SIZE:
            size = long_size
        is_makers_trailer = not kind.isalnum()
        if size == _MP4_TO_THE_END or is_makers_trailer:
            return end
        end += size


def _matroska_length(file: BinaryIO) -> int:
    """A header and then one segment, each with an id, a size, and so many bytes."""
    end = 0
    for _ in ("header", "segment"):
        field = _read_at(file, end + _MATROSKA_ID_BYTES, _MATROSKA_MOST_SIZE_BYTES)
        if not field or not field[0]:
            break
        # Each leading zero bit adds a byte to the size, and each byte holds seven of its bits.
        leading_zeros = 8 - field[0].bit_length()
        size_bytes = 1 + leading_zeros
        all_ones = (1 << 7 * size_bytes) - 1
        size = int.from_bytes(field[:size_bytes], "big") & all_ones
        if size == all_ones:  # which means unknown
            break
        end += _MATROSKA_ID_BYTES + size_bytes + size
    return end


def _read_at(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)
