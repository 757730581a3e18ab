"""The HTTP server, on a thread of its own so that no viewer holds up the poses."""

import asyncio
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tornado import httpserver, netutil

from fs6d_edge.core.errors import InputError, brief
from fs6d_edge.serving.access import require_protection
from fs6d_edge.serving.report import Report, Sink
from fs6d_edge.serving.routes import Feed, application

# No request needs a body.
_MOST_BODY_BYTES = 1024


@contextmanager
def serving(host: str, port: int, token: str | None) -> Iterator[tuple[Sink, str]]:
    """Yield the function that publishes a report, and the page's address. Port 0 takes any."""
    require_protection(host, token)
    sockets = _bind(host, port)
    feed = Feed()
    event_loop = asyncio.new_event_loop()
    thread = threading.Thread(
        target=event_loop.run_until_complete, args=[_serve(sockets, feed, token)], daemon=True
    )
    address = _address(host, sockets[0])
    thread.start()

    def publish(report: Report) -> None:
        feed.newest = report
        event_loop.call_soon_threadsafe(feed.wake_viewers)

    try:
        yield publish, address
    finally:
        event_loop.call_soon_threadsafe(feed.closed.set)
        thread.join()
        event_loop.close()


def _bind(host: str, port: int) -> list[socket.socket]:
    try:
        return netutil.bind_sockets(port, host)
    except OSError as error:
        raise InputError(
            f"Cannot serve on {host}:{port}: {brief(error)}. Give another --port or --host."
        ) from error


def _address(host: str, bound: socket.socket) -> str:
    _, port, *_ = bound.getsockname()
    is_ipv6 = ":" in host
    return f"http://[{host}]:{port}/" if is_ipv6 else f"http://{host}:{port}/"


async def _serve(sockets: list[socket.socket], feed: Feed, token: str | None) -> None:
    server = httpserver.HTTPServer(application(feed, token), max_body_size=_MOST_BODY_BYTES)
    server.add_sockets(sockets)
    await feed.closed.wait()
    server.stop()
    feed.wake_viewers()
    await server.close_all_connections()
