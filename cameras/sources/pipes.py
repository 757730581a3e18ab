"""Pipes that carry video."""

import os
import sys
from contextlib import suppress

_PIPE_BYTES = 1 << 20


def wide_pipe() -> tuple[int, int]:
    """As `os.pipe`, with room for much of a frame where the system allows it."""
    reading, writing = os.pipe()
    if sys.platform == "linux":
        import fcntl

        with suppress(PermissionError):  # the system's limit may be lower
            fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return reading, writing
