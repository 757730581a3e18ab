"""This process's place among those that torchrun started. One process alone is the leader."""

import os


def rank() -> int:
    """This process's number, from zero."""
    return int(os.environ.get("RANK", "0"))


def count() -> int:
    """The processes on all machines."""
    return int(os.environ.get("WORLD_SIZE", "1"))


def is_leader() -> bool:
    """Only the leader reads and writes files, so machines need no shared disk."""
    return rank() == 0
