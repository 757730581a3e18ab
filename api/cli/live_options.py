"""What `run` and `calibrate` share: options for cameras and viewers, and opening them."""

import re
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Annotated

import typer

from fs6d_edge.cameras.sources.base import Size, Source
from fs6d_edge.cli.common import say
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.signals import heeded_signals
from fs6d_edge.serving.report import Report, Sink

PORT = 8765
Camera = Annotated[
    str | None,
    typer.Option(help="/dev/video0 or its index, csi://0, a stream's URL or a GStreamer pipeline."),
]
Input = Annotated[str | None, typer.Option(help="An image, a folder of images, a video or a URL.")]
FrameSize = Annotated[str | None, typer.Option(metavar="WxH", help="The camera's resolution.")]
Fps = Annotated[float | None, typer.Option(min=0.1, help="The camera's frame rate.")]
Mjpg = Annotated[
    bool, typer.Option("--mjpg", help="Ask the camera for MJPG.  [default: above 640x480]")
]
Resized = Annotated[
    bool, typer.Option("--resized", help="The whole picture was scaled since its calibration.")
]
Rectified = Annotated[
    bool | None,
    typer.Option(
        "--rectified/--raw",
        help="Whether the lens's distortion was already removed.  [needed if P differs from K]",
    ),
]
Window = Annotated[bool, typer.Option(help="Show a live source, where there is a display.")]
Serve = Annotated[bool, typer.Option("--serve", help="Serve a page with the live picture.")]
Host = Annotated[str, typer.Option(help="The address to serve on. Any but loopback needs a token.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to serve on.")]
Token = Annotated[
    str | None, typer.Option(envvar="FS6D_EDGE_TOKEN", help="What viewers must give.")
]


def parse_size(text: str | None) -> Size | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"([1-9]\d{1,4})[x×X]([1-9]\d{1,4})", text)):
        raise InputError(f"--size {text} is not a resolution. Write it as 1280x720.")
    return int(match[1]), int(match[2])


def start_server(stack: ExitStack, host: str, port: int, token: str | None) -> Sink:
    from fs6d_edge.serving.server import serving

    publish, address = stack.enter_context(serving(host, port, token))
    say(f"Serving {address}{'?token=YOUR_TOKEN' if token else ''}")
    return publish


def open_window(source: Source) -> list[Sink]:
    """One sink, or none where there is no display. Closing the window stops the source."""
    with suppress(ImportError):
        import tkinter

        from fs6d_edge.serving.window import Window

        with suppress(tkinter.TclError):
            return [pictures_to(Window(source.stop).show)]
    say("No window: there is no display, or no Tk. --serve shows the picture in a browser.")
    return []


def pictures_to(show: Callable[..., None]) -> Sink:
    def sink(report: Report) -> None:
        if report.overlay:
            show(report.overlay())

    return sink


@contextmanager
def stopping_gently(source: Source) -> Iterator[None]:
    """Ctrl-C, SIGTERM or SIGHUP ends a live source between frames. A second one interrupts."""
    signals = heeded_signals() if source.live else []
    before = [signal.getsignal(number) for number in signals]

    def restore() -> None:
        for number, handler in zip(signals, before, strict=True):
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
