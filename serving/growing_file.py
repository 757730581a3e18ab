"""A file that is written piece by piece."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from fs6d_edge.core.files import atomic
from fs6d_edge.serving.background import in_background


@contextmanager
def growing_file(path: Path, live: bool) -> Iterator[Callable[[bytes], None]]:
    """Yield the function that appends. The file appears when the block ends well.

    What a live source gave cannot be had again, so it must outlast a kill or a power cut. With
    `live`, the file appears with its first piece, and another thread syncs each piece to disk.
    """
    with ExitStack() as publish:
        scratch = publish.enter_context(atomic(path))
        with (
            scratch.open("wb", buffering=0) as file,
            in_background(os.fsync, backlog=1) as sync,
        ):

            def append(piece: bytes) -> None:
                _append(file, piece)
                if live:
                    publish.close()  # gives the open file its name; it acts only once
                    sync(file.fileno())

            yield append


def _append(file: BinaryIO, piece: bytes) -> None:
    """A full disk takes part of a piece and then fails. That part is taken back."""
    start = file.tell()
    try:
        while piece:
            written = file.write(piece)
            piece = piece[written:]
    except OSError:
        file.truncate(start)
        raise
