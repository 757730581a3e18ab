"""Writing that may stall, kept off the thread that makes poses."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
# How long the end of the block waits for what is left.
_PARTING_S = 2.0


@contextmanager
def in_background(work: Callable[[Item], object], backlog: int) -> Iterator[Callable[[Item], None]]:
    """Yield a function that hands an item to `work` and never waits.

    Beyond `backlog` waiting items, the oldest is dropped. An OSError in `work` is raised by the
    next call. The end of the block waits briefly for what is left.
    """
    waiting: deque[Item] = deque(maxlen=backlog)
    failures: list[OSError] = []
    changed = threading.Condition()
    closed = False

    def serve() -> None:
        while not failures:
            with changed:
                changed.wait_for(lambda: waiting or closed)
                if not waiting:
                    return
                item = waiting.popleft()
            try:
                work(item)
            except OSError as error:
                failures.append(error)

    def submit(item: Item) -> None:
        if failures:
            raise failures[0]
        with changed:
            waiting.append(item)
            changed.notify()

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    try:
        yield submit
    finally:
        with changed:
            closed = True
            changed.notify()
        thread.join(_PARTING_S)
