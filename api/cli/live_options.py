"""Options for sources of frames, and for watching them."""

import re
from typing import Annotated

import typer

from fs6d_edge.cameras.sources.base import Size
from fs6d_edge.core.errors import InputError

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
    """The width and height that --size gives, if it was given."""
    if text is None:
        return None
    match = re.fullmatch(r"(?P<width>[1-9]\d{1,4})[x×X](?P<height>[1-9]\d{1,4})", text)
    if not match:
        raise InputError(f"--size {text} is not a resolution. Write it as 1280x720.")
    return int(match["width"]), int(match["height"])
