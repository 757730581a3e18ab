"""Calibration's loop: from a source's frames to views of the board, while someone watches."""

import logging
from collections.abc import Sequence
from functools import partial

from fs6d_edge.cameras.board import Corners, find_corners
from fs6d_edge.cameras.lens_fit import LEAST_VIEWS, BoardViews, shift
from fs6d_edge.cameras.sources.base import Frame, Size, Source
from fs6d_edge.core.errors import InputError
from fs6d_edge.serving.overlay import draw_coverage
from fs6d_edge.serving.report import Report, Sink

# Of the frame's width, between frames. A board that moves faster is blurred or skewed.
_STILL = 0.004
# A live source can give more views, so it is not stopped at the fewest that would do.
_LEAST_LIVE_VIEWS = 1.5 * LEAST_VIEWS
log = logging.getLogger("fs6d_edge")


def gather_views(source: Source, sinks: Sequence[Sink]) -> BoardViews:
    """Every view in a file or, from a live source, as many as a good calibration needs."""
    views = None
    last_corners = None
    for frame in source.pictures():
        if views is None:
            views = BoardViews(_size_of(frame))
        _require_size(frame, views.size, source)
        corners = find_corners(frame.rgb)
        _show(frame, views, corners, sinks)
        if corners and not source.live:
            views.offer(corners)
        elif corners and _is_still(corners, last_corners, views.size):
            is_new = views.offer(corners)
            if is_new and _report_progress(views):
                break
        last_corners = corners
    if views is None or not views.seen:
        raise InputError(
            f"The board is in no frame of {source.name}. "
            "Print it with --board board.pdf, and show it."
        )
    return views


def _size_of(frame: Frame) -> Size:
    height, width = frame.rgb.shape[:2]
    return width, height


def _require_size(frame: Frame, first_size: Size, source: Source) -> None:
    width, height = _size_of(frame)
    first_width, first_height = first_size
    if (width, height) != first_size:
        raise InputError(
            f"Frame {frame.index} of {source.name} is {width}×{height} and the first is "
            f"{first_width}×{first_height}. Use one resolution, held one way up."
        )


def _show(frame: Frame, views: BoardViews, corners: Corners | None, sinks: Sequence[Sink]) -> None:
    draw = partial(draw_coverage, frame.rgb, views.coverage(), corners)
    report = Report(frame.index, frame.time, "ok", frame.dropped, overlay=draw)
    for sink in sinks:
        sink(report)


def _is_still(corners: Corners, last_corners: Corners | None, size: Size) -> bool:
    width, _ = size
    return last_corners is not None and shift(corners, last_corners) < _STILL * width


def _report_progress(views: BoardViews) -> bool:
    """Say how far the views have come, and what they lack. Returns whether they are enough."""
    covered = f"{views.coverage().mean():.0%}"
    log.info("%d views, %s of the frame covered", len(views.seen), covered)
    if len(views.seen) < _LEAST_LIVE_VIEWS:
        return False
    try:
        views.fit()
    except InputError as lack:
        log.info("%s", lack)
        return False
    return True
