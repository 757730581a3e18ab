"""The browser page and the pose stream, on their own thread. A viewer gets only the newest."""

import asyncio
import hmac
import ipaddress
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.detection_frame import shrink_to_width
from fs6d_edge.core.errors import InputError, brief
from fs6d_edge.core.images import encode_image
from fs6d_edge.runtime.outputs.records import as_json
from fs6d_edge.runtime.outputs.report import Report, Sink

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
_STATIC = {"/page.js": "page.js", "/page.css": "page.css"}  # these hold no data, so need no token


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


@contextmanager
def serving(host: str, port: int, token: str | None) -> Iterator[tuple[Sink, str]]:
    """Yield the function that publishes a report, and the page's address."""
    if not token and not is_loopback(host):
        raise InputError(
            f"Serving on {host} shows the camera to the network, so it needs a token. "
            "Set FS6D_EDGE_TOKEN, or give --token."
        )
    if token and len(token) < _LEAST_TOKEN:
        raise InputError(f"The token is too easy to guess. Give {_LEAST_TOKEN} characters or more.")
    loop = asyncio.new_event_loop()
    site = _Site(token)
    runner = web.AppRunner(
        site.app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True
    )
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    asyncio.run_coroutine_threadsafe(runner.setup(), loop).result()

    def publish(report: Report) -> None:
        site.newest = report
        loop.call_soon_threadsafe(site.wake)

    try:
        try:
            asyncio.run_coroutine_threadsafe(web.TCPSite(runner, host, port).start(), loop).result()
        except OSError as error:
            raise InputError(
                f"Cannot serve on {host}:{port}: {brief(error)}. Give another --port or --host."
            ) from error
        yield publish, f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}/"
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class _Site:
    def __init__(self, token: str | None) -> None:
        self.newest: Report | None = None
        self._token, self._changed = token, asyncio.Event()
        self._picture: tuple[float, bytes] = (-_PICTURE_S, b"")
        self.app = web.Application(middlewares=[self._guard])
        self.app.on_response_prepare.append(_add_headers)
        self.app.add_routes(
            [web.get("/poses", self._poses), web.get("/overlay.jpg", self._overlay)]
        )
        self.app.add_routes(web.get(route, _file) for route in ("/", *_STATIC))

    def wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        own = f"{request.scheme}://{request.host}"
        foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if request.headers.get("Origin", own) != own or (foreign and request.path != "/"):
            raise web.HTTPForbidden(text="Other sites' pages may not read this.")
        # Another site can point its own name at this machine, but cannot change the Host header.
        if not self._token and not is_loopback(request.url.host or ""):
            raise web.HTTPForbidden(text="Open this as localhost, or start it with a token.")
        if self._token and request.path not in _STATIC:
            bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
            given = request.query.get("token", bearer)
            if not hmac.compare_digest(given.encode(errors="replace"), self._token.encode()):
                raise web.HTTPUnauthorized(text="Add ?token=YOUR_TOKEN to the address.")
        return await handler(request)

    async def _reports(self) -> AsyncIterator[Report]:
        sent = None
        while True:
            while self.newest is None or self.newest is sent:
                await self._changed.wait()
            yield (sent := self.newest)

    async def _poses(self, request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
        await response.prepare(request)
        with suppress(ConnectionError):
            async for report in self._reports():
                stages = {name: round(ms, 2) for name, ms in report.stage_ms.items()}
                await response.write(f"{as_json(report, stage_ms=stages)}\n".encode())
        return response

    async def _overlay(self, _: web.Request) -> web.Response:
        """However many viewers there are, a picture is drawn at most 15 times a second."""
        draw, now = self.newest and self.newest.overlay, asyncio.get_running_loop().time()
        if not draw:
            return web.Response(status=204)
        if now - self._picture[0] >= _PICTURE_S:
            self._picture = now, _jpeg(draw())
        return web.Response(body=self._picture[1], content_type="image/jpeg")


def _jpeg(rgb: Array) -> bytes:
    return encode_image(shrink_to_width(rgb, _WIDEST), ".jpg")


async def _file(request: web.Request) -> web.FileResponse:
    return web.FileResponse(_PAGE / _STATIC.get(request.path, "index.html"))


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
