"""Telling the user how a long job is going."""

import sys

from fs6d_edge.training.loop import ranks


def announce(message: str) -> None:
    """Print a line on standard error: once, however many processes are training."""
    if ranks.is_leader():
        print(message, file=sys.stderr, flush=True)
