"""What the server answers: the page, the overlay and the poses. A viewer gets only the newest."""

import asyncio
import math
import mimetypes
import time
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

from tornado import iostream, web

from fs6d_edge.core.images import encode_image
from fs6d_edge.core.shrinking import shrink_to_width
from fs6d_edge.serving.access import refusal_of
from fs6d_edge.serving.records import as_json
from fs6d_edge.serving.report import Report

_PAGE_FOLDER = Path(__file__).parent / "page"
_WIDEST_PX = 960
_PICTURE_INTERVAL_S = 1 / 15
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Feed:
    """The newest report, for all viewers. Only `newest` may be set from another thread."""

    def __init__(self) -> None:
        self.newest: Report | None = None
        self.changed = asyncio.Event()
        self.closed = asyncio.Event()
        self._jpeg = b""
        self._drawn_at = -math.inf

    def wake_viewers(self) -> None:
        """End the wait of all that are waiting for `changed` now."""
        self.changed.set()
        self.changed = asyncio.Event()

    def picture(self) -> bytes | None:
        """The overlay as a JPEG. However many ask, it is drawn at most 15 times a second."""
        report = self.newest
        if report is None or report.overlay is None:
            return None
        now = time.monotonic()
        if now - self._drawn_at >= _PICTURE_INTERVAL_S:
            self._jpeg = encode_image(shrink_to_width(report.overlay(), _WIDEST_PX), ".jpg")
            self._drawn_at = now
        return self._jpeg


def application(feed: Feed, token: str | None) -> web.Application:
    """Every path that is served."""
    shared = {"feed": feed, "token": token}
    return web.Application(
        [
            ("/poses", _Poses, shared),
            (r"/overlay\.jpg", _Overlay, shared),
            (r"/(|page\.js|page\.css)", _File, shared),
        ],
        log_function=lambda _: None,  # an access log would hold the token
    )


class _Guarded(web.RequestHandler):
    """Answers only those who may read."""

    def initialize(self, feed: Feed, token: str | None) -> None:
        self.feed = feed
        self._token = token

    def set_default_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.set_header(name, value)

    def prepare(self) -> None:
        refusal = refusal_of(self.request, self._token)
        if refusal:
            self.set_status(refusal.status.value)
            self.finish(refusal.reason)


class _Poses(_Guarded):
    """A line of JSON for each new report, for as long as the viewer reads."""

    async def get(self) -> None:
        self.set_header("Content-Type", "application/x-ndjson")
        passed = self.feed.newest  # it was made before the request, and may be of any age
        with suppress(iostream.StreamClosedError):
            await self.flush()
            while not self.feed.closed.is_set():
                report = self.feed.newest
                if report is None or report is passed:
                    await self.feed.changed.wait()
                    continue
                passed = report
                stage_ms = {stage: round(ms, 2) for stage, ms in report.stage_ms.items()}
                self.write(f"{as_json(report, stage_ms=stage_ms)}\n")
                await self.flush()


class _Overlay(_Guarded):
    def get(self) -> None:
        picture = self.feed.picture()
        if picture:
            self.set_header("Content-Type", "image/jpeg")
            self.write(picture)
        else:
            self.set_status(HTTPStatus.NO_CONTENT.value)


class _File(_Guarded):
    def get(self, name: str) -> None:
        path = _PAGE_FOLDER / (name or "index.html")
        content_type, _ = mimetypes.guess_type(path)
        self.set_header("Content-Type", str(content_type))
        self.write(path.read_bytes())
