"""Cached files that carry their checksum in their name, so that damage is noticed on reading."""

import hashlib
from contextlib import suppress
from pathlib import Path

from fs6d_edge.core.files import write_bytes

_CHECKSUM_LENGTH = 16


def write_checked(folder: Path, stem: str, suffix: str, data: bytes) -> Path:
    """Write `data` as STEM-CHECKSUM.SUFFIX."""
    path = folder / f"{stem}-{_checksum(data)}{suffix}"
    write_bytes(path, data)
    return path


def whole_files(folder: Path, stem: str, suffix: str) -> list[Path]:
    """The undamaged files that `write_checked` made with a stem that starts with `stem`."""
    whole = []
    with suppress(OSError):
        for path in sorted(folder.glob(f"{stem}-*{suffix}")):
            if path.stem.endswith(_checksum(path.read_bytes())):
                whole.append(path)
    return whole


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_CHECKSUM_LENGTH]
