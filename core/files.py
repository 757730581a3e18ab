"""Where files are kept, and writing them so that a reader sees the old one or all of the new."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal

from fs6d_edge.core.errors import InputError, brief
from fs6d_edge.core.scratch import scratch_beside
from fs6d_edge.core.signals import uninterrupted


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` when the block ends without an error.

    The scratch file keeps the suffix, since OpenCV picks formats by it.
    """
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file. Give a file name.")
    with ExitStack() as cleanup:
        try:
            scratch = cleanup.enter_context(scratch_beside(path, Path.touch))
        except OSError as error:
            raise InputError(
                f"Cannot write {path}: {brief(error)}. Choose another place."
            ) from error
        yield scratch
        _sync(scratch)
        scratch.replace(path)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `path` when the block ends without an error."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists. Give the name of a new folder.")
    with scratch_beside(path.resolve(), Path.mkdir) as scratch:
        yield scratch
        scratch.replace(path.resolve())


def user_folder(kind: Literal["cache", "config"]) -> Path:
    """Where this user's files of a kind are kept. It may not exist, or be writable."""
    try:
        home = Path.home()
    except RuntimeError:  # no HOME and no account, as in some containers
        home = Path("/nonexistent")
    base = os.environ.get(f"XDG_{kind.upper()}_HOME") or home / f".{kind}"
    return Path(base) / "fs6d-edge"


def write_bytes(path: Path, data: bytes) -> None:
    """Write one file, whole or not at all."""
    with atomic(path) as scratch:
        scratch.write_bytes(data)


def write_together(files: Mapping[Path, bytes]) -> None:
    """Write all of the files or, after a full disk or a signal to stop, none."""
    with ExitStack() as publish:
        for path, data in files.items():
            scratch = publish.enter_context(atomic(path))
            scratch.write_bytes(data)
            _sync(scratch)
        with uninterrupted():
            publish.close()


def _sync(path: Path) -> None:
    with path.open("r+b") as written:
        os.fsync(written.fileno())


def refuse_existing(overwrite: bool, *paths: Path | None) -> None:
    """Raise if an output would replace a folder or, without `overwrite`, a file."""
    for path in paths:
        if path and path.is_dir():
            raise InputError(f"{path} is a folder. Give a file name.")
        if path and path.exists() and not overwrite:
            raise InputError(f"{path} already exists. Give another name, or --overwrite.")
