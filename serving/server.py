"""The browser page and the pose stream, on their own thread. A viewer gets only the newest."""

import asyncio
import hmac
import ipaddress
import mimetypes
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tornado import httpserver, iostream, netutil, web

from fs6d_edge.core.detection_frame import shrink_to_width
from fs6d_edge.core.errors import InputError, brief
from fs6d_edge.core.images import encode_image
from fs6d_edge.serving.records import as_json
from fs6d_edge.serving.report import Report, Sink

_PAGE = Path(__file__).parent / "page"
_WIDEST, _PICTURE_S = 960, 1 / 15
_LEAST_TOKEN = 8
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_WITHOUT_TOKEN = ("/page.js", "/page.css")  # they hold no data


@contextmanager
def serving(host: str, port: int, token: str | None) -> Iterator[tuple[Sink, str]]:
    """Yield the function that publishes a report, and the page's address."""
    if not token and not _is_loopback(host):
        raise InputError(
            f"Serving on {host} shows the camera to the network, so it needs a token. "
            "Set FS6D_EDGE_TOKEN, or give --token."
        )
    if token and len(token) < _LEAST_TOKEN:
        raise InputError(f"The token is too easy to guess. Give {_LEAST_TOKEN} characters or more.")
    try:
        sockets = netutil.bind_sockets(port, host)
    except OSError as error:
        raise InputError(
            f"Cannot serve on {host}:{port}: {brief(error)}. Give another --port or --host."
        ) from error
    site, loop = _Site(token), asyncio.new_event_loop()
    address = f"http://{f'[{host}]' if ':' in host else host}:{sockets[0].getsockname()[1]}/"
    thread = threading.Thread(
        target=loop.run_until_complete, args=[site.serve(sockets)], daemon=True
    )
    thread.start()

    def publish(report: Report) -> None:
        site.newest = report
        loop.call_soon_threadsafe(site.wake)

    try:
        yield publish, address
    finally:
        loop.call_soon_threadsafe(site.closed.set)
        thread.join()
        loop.close()


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host == "localhost"


class _Site:
    def __init__(self, token: str | None) -> None:
        self.token, self.changed, self.closed = token, asyncio.Event(), asyncio.Event()
        self.newest: Report | None = None
        self._picture = -_PICTURE_S, b""

    async def serve(self, sockets: list[Any]) -> None:
        routes = {"/poses": _Poses, r"/overlay\.jpg": _Overlay, r"/(|page\.js|page\.css)": _File}
        # An access log would hold the token.
        app = web.Application(
            [(*route, {"site": self}) for route in routes.items()], log_function=lambda _: None
        )
        server = httpserver.HTTPServer(app, max_body_size=1024)
        server.add_sockets(sockets)
        await self.closed.wait()
        server.stop()
        self.wake()
        await server.close_all_connections()

    def wake(self) -> None:
        self.changed.set()
        self.changed = asyncio.Event()

    def picture(self) -> bytes | None:
        """However many viewers there are, one is drawn at most 15 times a second."""
        draw, now = self.newest and self.newest.overlay, time.monotonic()
        if draw and now - self._picture[0] >= _PICTURE_S:
            self._picture = now, encode_image(shrink_to_width(draw(), _WIDEST), ".jpg")
        return self._picture[1] if draw else None


class _Guarded(web.RequestHandler):
    def initialize(self, site: _Site) -> None:
        self.site = site

    def set_default_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.set_header(name, value)

    def prepare(self) -> None:
        if refusal := self._refusal():
            self.set_status(refusal[0])
            self.finish(refusal[1])

    def _refusal(self) -> tuple[int, str] | None:
        request, token = self.request, self.site.token
        own = f"{request.protocol}://{request.host}"
        foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if request.headers.get("Origin", own) != own or (foreign and request.path != "/"):
            return 403, "Other sites' pages may not read this."
        # Another site can point its own name at this machine, but cannot change the Host header.
        if not token and not _is_loopback(request.host_name):
            return 403, "Open this as localhost, or start it with a token."
        if token and request.path not in _WITHOUT_TOKEN:
            bearer = request.headers.get("Authorization", "").removeprefix("Bearer ").encode()
            if not hmac.compare_digest(
                request.query_arguments.get("token", [bearer])[0], token.encode()
            ):
                return 401, "Add ?token=YOUR_TOKEN to the address."
        return None


class _Poses(_Guarded):
    async def get(self) -> None:
        self.set_header("Content-Type", "application/x-ndjson")
        sent = self.site.newest  # it was made before the request, and may be of any age
        with suppress(iostream.StreamClosedError):
            await self.flush()
            while not self.site.closed.is_set():
                if (report := self.site.newest) is None or report is sent:
                    await self.site.changed.wait()
                    continue
                stages = {name: round(ms, 2) for name, ms in report.stage_ms.items()}
                self.write(f"{as_json(sent := report, stage_ms=stages)}\n")
                await self.flush()


class _Overlay(_Guarded):
    def get(self) -> None:
        if picture := self.site.picture():
            self.set_header("Content-Type", "image/jpeg")
            self.write(picture)
        else:
            self.set_status(204)


class _File(_Guarded):
    def get(self, name: str) -> None:
        path = _PAGE / (name or "index.html")
        self.set_header("Content-Type", str(mimetypes.guess_type(path)[0]))
        self.write(path.read_bytes())
