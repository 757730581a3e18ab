"""Reports written as lines, to a file or to standard output."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fs6d_edge.serving.background import in_background
from fs6d_edge.serving.growing_file import growing_file
from fs6d_edge.serving.records import as_json
from fs6d_edge.serving.report import Report, Sink

_MOST_WAITING_LINES = 8


@contextmanager
def json_lines(path: Path, live: bool) -> Iterator[Sink]:
    """The file appears when the block ends well or, if `live`, with its first line."""
    with growing_file(path, live) as append:
        yield lambda report: append(f"{as_json(report)}\n".encode())


@contextmanager
def printed_lines(describe: Callable[[Report], str], live: bool) -> Iterator[Sink]:
    """If `live`, a reader that stalls misses lines, and holds up no other output."""
    if not live:
        yield lambda report: print(describe(report), flush=True)
        return
    with in_background(_write_unbuffered, _MOST_WAITING_LINES) as write:
        yield lambda report: write(f"{describe(report)}\n")


def _write_unbuffered(line: str) -> None:
    """Python cannot exit while a thread is stuck inside sys.stdout's buffer."""
    data = line.encode(sys.stdout.encoding, "replace")
    while data:
        written = os.write(sys.stdout.fileno(), data)
        data = data[written:]
