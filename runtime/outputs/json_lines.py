"""Reports written as JSON lines."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from fs6d_edge.core.files import atomic
from fs6d_edge.runtime.outputs.records import as_json
from fs6d_edge.runtime.outputs.report import Report, Sink


@contextmanager
def json_lines(path: Path, live: bool) -> Iterator[Sink]:
    """The file appears when the block ends well or, if `live`, with its first line.

    A live source's poses cannot be had again, so they must outlast a kill or a power cut.
    """
    with ExitStack() as publish:
        scratch = publish.enter_context(atomic(path))
        with scratch.open("wb", buffering=0) as file:

            def write(report: Report) -> None:
                _append(file, f"{as_json(report)}\n".encode())
                if live:
                    publish.close()

            yield write


def _append(file: BinaryIO, line: bytes) -> None:
    """A full disk takes part of a line and then fails. That part is taken back."""
    start = file.tell()
    try:
        while line:
            line = line[file.write(line) :]
    except OSError:
        file.truncate(start)
        raise
