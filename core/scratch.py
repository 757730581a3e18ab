"""Hidden files and folders that are being written, and the removal of those that a kill left.

A writer holds a lock on its scratch path, which the system drops when the process dies.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

_MARK = "fs6d-partial"
# Of the target's name, so that the scratch name stays within the 255 bytes of a file system.
_MOST_CHARACTERS = 40
_TAG_DIGITS = 8  # random and hexadecimal, to keep two writers of one path apart


@contextmanager
def scratch_beside(path: Path, create: Callable[[Path], None]) -> Iterator[Path]:
    """Yield a new path made by `create`, with the suffix of `path`. It is removed afterwards."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(path.parent.resolve())
    tag = os.urandom(_TAG_DIGITS // 2).hex()
    scratch = path.with_name(f".{path.stem[:_MOST_CHARACTERS]}.{tag}.{_MARK}{path.suffix}")
    try:
        create(scratch)
        with _lock(scratch, exclusive=False):
            yield scratch
    finally:
        _remove(scratch)


@cache
def _remove_abandoned(folder: Path) -> None:
    """Once in each process, since a folder may be large and be written to often."""
    any_tag = "?" * _TAG_DIGITS
    for scratch in folder.glob(f".*.{any_tag}.{_MARK}*"):
        with _lock(scratch, exclusive=True) as is_abandoned:
            if is_abandoned:
                _remove(scratch)


@contextmanager
def _lock(path: Path, exclusive: bool) -> Iterator[bool]:
    """Yield whether the lock was had. Where there are no locks, nothing counts as abandoned."""
    with ExitStack() as held:
        is_locked = False
        with suppress(OSError, ImportError):
            import fcntl  # which only Unix has

            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            held.callback(os.close, descriptor)
            kind = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            is_locked = True
        yield is_locked


def _remove(scratch: Path) -> None:
    with suppress(OSError):
        if scratch.is_dir():
            shutil.rmtree(scratch)
        else:
            scratch.unlink()
