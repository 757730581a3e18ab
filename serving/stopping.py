"""Ending a live source on a signal, so that its outputs are finished in good order."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from fs6d_edge.cameras.sources.base import Source
from fs6d_edge.core.signals import heeded_signals


@contextmanager
def stopping_gently(source: Source) -> Iterator[None]:
    """Ctrl-C, SIGTERM or SIGHUP ends a live source between frames. A second one interrupts.

    For the main thread only.
    """
    signals = heeded_signals() if source.live else []
    earlier_handlers = {number: signal.getsignal(number) for number in signals}

    def restore() -> None:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)

    def stop(number: int, _: object) -> None:
        source.stop()
        if signal.Signals(number).name != "SIGHUP":  # a closing terminal sends it twice
            restore()

    for number in signals:
        signal.signal(number, stop)
    try:
        yield
    finally:
        restore()
