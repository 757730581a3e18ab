"""A whole run: its estimator, source and outputs are opened, given to the loop, and closed."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from fs6d_edge.cameras.sources.base import Source
from fs6d_edge.runtime.estimator import Estimator
from fs6d_edge.serving.json_lines import json_lines, printed_lines
from fs6d_edge.serving.loop import LoopSettings, Summary, run_loop
from fs6d_edge.serving.recording import recording
from fs6d_edge.serving.report import Report, Sink, overlays_to
from fs6d_edge.serving.stopping import stopping_gently
from fs6d_edge.serving.viewers import PageSettings, page_sinks, window_sinks


@dataclass(frozen=True)
class Outputs:
    """Where a run's reports go."""

    json_file: Path | None = None
    printed: Callable[[Report], str] | None = None  # a report's text for standard output
    record: Path | None = None  # the overlay, as a video or an image
    page: PageSettings | None = None
    window: bool = False  # it opens only for a live source, and where no page is served


def open_and_run(
    open_estimator: Callable[[], AbstractContextManager[Estimator]],
    open_source: Callable[[], Source],
    outputs: Outputs,
    settings: LoopSettings,
) -> Summary:
    """Run until the source ends or a signal stops it. For the main thread only.

    Loading an estimator may build engines for minutes. So the page opens before it, to refuse a
    bad port or token at once, and the source after it, so that no camera runs unread.
    """
    with ExitStack() as opened:
        sinks = opened.enter_context(page_sinks(outputs.page))
        estimator = opened.enter_context(open_estimator())
        source = open_source()
        opened.callback(source.stop)
        sinks += opened.enter_context(_writing_sinks(outputs, source))
        if outputs.window and source.live and outputs.page is None:
            sinks += window_sinks(source)
        with stopping_gently(source):
            return run_loop(source, estimator, sinks, settings)


@contextmanager
def _writing_sinks(outputs: Outputs, source: Source) -> Iterator[list[Sink]]:
    with ExitStack() as opened:
        sinks = []
        if outputs.json_file:
            sinks.append(opened.enter_context(json_lines(outputs.json_file, source.live)))
        if outputs.printed:
            sinks.append(opened.enter_context(printed_lines(outputs.printed, source.live)))
        if outputs.record:
            add_frame = opened.enter_context(recording(outputs.record, source.fps, source.live))
            sinks.append(overlays_to(add_frame))
        yield sinks
