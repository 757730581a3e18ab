"""Ctrl-C, SIGTERM and SIGHUP: stopping cleanly on them, and finishing a step in spite of them."""

import _thread
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from fs6d_edge.core.errors import Fs6dError

_STOPPING = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_INTERRUPTED_STATUS = 130  # what a shell reports after Ctrl-C
_RETRY_S = 0.05


@contextmanager
def stoppable() -> Iterator[None]:
    """Let each signal unwind the block as Ctrl-C does, and then exit with no traceback."""
    received: list[int] = []
    report_unraisable = sys.unraisablehook

    def interrupt(number: int, _: object) -> NoReturn:
        received.append(number)
        raise KeyboardInterrupt

    def retry_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
        """Python drops what is raised in a destructor or a C callback, as in numba's compiler."""
        if received and unraisable.exc_type is KeyboardInterrupt:
            threading.Timer(_RETRY_S, _thread.interrupt_main, args=[received[-1]]).start()
        else:
            report_unraisable(unraisable)

    sys.unraisablehook = retry_interrupt
    try:
        with _handled_by(interrupt):
            yield
    except Fs6dError:
        raise
    except (Exception, KeyboardInterrupt):
        # Compiled code turns an interrupt into an error of its own: numba's is a SystemError.
        if not received:
            raise
        sys.exit(_INTERRUPTED_STATUS)
    finally:
        sys.unraisablehook = report_unraisable


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold the signals back until the block has ended. For the main thread only."""
    held: list[int] = []
    try:
        with _handled_by(lambda number, _: held.append(number)):
            yield
    finally:
        if held:
            signal.raise_signal(held[0])


def heeded_signals() -> list[signal.Signals]:
    """Those that stop this process. One that is ignored, as under nohup, must stay ignored."""
    return [number for number in _STOPPING if signal.getsignal(number) != signal.SIG_IGN]


@contextmanager
def _handled_by(handler: Callable[[int, object], None]) -> Iterator[None]:
    before = {number: signal.signal(number, handler) for number in heeded_signals()}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
