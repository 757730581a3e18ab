"""Whether a video file is as long as its container says. FFmpeg plays what there is, silently."""

import struct
from pathlib import Path
from typing import BinaryIO

_MATROSKA_START = b"\x1a\x45\xdf\xa3"
_MP4_STARTS = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
_UNFINISHED_RIFF = 0xFFFFFFFF
_TRANSPORT_PACKET = 188


def is_cut_short(path: Path) -> bool:
    """For MP4, MOV, AVI, Matroska, WebM and MPEG-TS. False for a file that states no length."""
    length = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(2 * _TRANSPORT_PACKET)
        if start[::_TRANSPORT_PACKET] == b"GG":
            return length % _TRANSPORT_PACKET != 0
        if start.startswith(b"RIFF"):
            return _riff_length(file) > length
        if start.startswith(_MATROSKA_START):
            return _matroska_length(file) > length
        return start[4:8] in _MP4_STARTS and _mp4_length(file) > length


def _riff_length(file: BinaryIO) -> int:
    end = 0
    while (header := _read_at(file, end, 8)).startswith(b"RIFF"):
        size = int.from_bytes(header[4:], "little")
        if size == _UNFINISHED_RIFF:
            break
        end += 8 + size
    return end


def _mp4_length(file: BinaryIO) -> int:
    end = 0
    while len(header := _read_at(file, end, 16)) == 16:
        size, kind, long_size = struct.unpack(">I4sQ", header)
        size = long_size if size == 1 else size
        if size == 0 or not kind.isalnum():  # it runs to the end, or is a maker's own trailer
            break
        end += size
    return end


def _matroska_length(file: BinaryIO) -> int:
    """A header and then one segment, each with an id of four bytes and a size of up to eight."""
    end = 0
    for _ in range(2):
        field = _read_at(file, end + 4, 8)
        if not field or not field[0]:
            break
        width = 9 - field[0].bit_length()
        unknown = (1 << 7 * width) - 1
        size = int.from_bytes(field[:width], "big") & unknown
        if size == unknown:
            break
        end += 4 + width + size
    return end


def _read_at(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)
