"""Opening the page or a window, in which someone watches the overlay."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from fs6d_edge.cameras.sources.base import Source
from fs6d_edge.serving.report import Sink, overlays_to

HOST = "127.0.0.1"
PORT = 8765
log = logging.getLogger("fs6d_edge")


@dataclass(frozen=True)
class PageSettings:
    """Where the page is served, and what its viewers must give."""

    host: str = HOST
    port: int = PORT
    token: str | None = field(default=None, repr=False)


@contextmanager
def page_sinks(page: PageSettings | None) -> Iterator[list[Sink]]:
    """One sink, which serves the page until the block ends, or none if no page is wanted."""
    if page is None:
        yield []
        return
    from fs6d_edge.serving.server import serving  # tornado is slow to import

    with serving(page.host, page.port, page.token) as (publish, address):
        query = "?token=YOUR_TOKEN" if page.token else ""
        log.info("Serving %s%s", address, query)
        yield [publish]


def window_sinks(source: Source) -> list[Sink]:
    """One sink, or none where there is no display. Closing the window stops the source."""
    with suppress(ImportError):
        import tkinter

        from fs6d_edge.serving.window import Window

        with suppress(tkinter.TclError):
            window = Window(on_close=source.stop)
            return [overlays_to(window.show)]
    log.warning("No window: there is no display, or no Tk. --serve shows the picture in a browser.")
    return []
