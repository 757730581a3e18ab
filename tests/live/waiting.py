"""Waiting for what should happen. Only a test that fails waits for as long as it may."""

import itertools
import time

from fs6d_edge.cameras.sources.base import Frame

PATIENCE_S = 60


def wait_until(is_done):
    deadline = time.monotonic() + PATIENCE_S
    while not is_done():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def pictures(source):
    """As `source.pictures()`, but a test that would wait for ever fails."""
    deadline = time.monotonic() + PATIENCE_S
    for frame in source:
        assert time.monotonic() < deadline, "the wanted frame never came"
        if isinstance(frame, Frame):
            yield frame


def take(source, count):
    """The next so many frames."""
    return list(itertools.islice(pictures(source), count))
