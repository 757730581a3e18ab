"""Writing files so that a reader sees the old one or the whole new one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from fs6d_edge.core.errors import InputError, brief


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` when the block ends without an error.

    The scratch file keeps the suffix, since OpenCV picks formats by it.
    """
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file. Give a file name.")
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {brief(error)}. Choose another place.") from error
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `path` when the block ends without an error."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists. Give the name of a new folder.")
    scratch = path.resolve().with_name(f".{path.resolve().name}.{os.getpid()}.partial")
    scratch.mkdir(parents=True)
    try:
        yield scratch
        scratch.replace(path.resolve())
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def user_folder(kind: Literal["cache", "config"]) -> Path:
    return (
        Path(os.environ.get(f"XDG_{kind.upper()}_HOME") or Path.home() / f".{kind}") / "fs6d-edge"
    )


def write_bytes(path: Path, data: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(data)
