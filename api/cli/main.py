"""The entry point: every expected failure becomes one line and exit status 1."""

import logging
import os
import sys
from collections.abc import Callable

import cv2
import typer

from fs6d_edge.cli import (
    calibrate,
    codebook,
    doctor,
    engines,
    evaluate,
    export,
    finetune,
    inspect,
    label,
    onboard,
    run,
    samples,
)
from fs6d_edge.cli.common import say
from fs6d_edge.core.errors import Fs6dError, brief
from fs6d_edge.core.signals import stoppable

_TRAINING_PACKAGES = {
    "torch",
    "timm",
    "trimesh",
    "numba",
    "scipy",
    "onnxscript",
    "matplotlib",
    "PIL",
}
_OPENCV_SILENT = 0
_FFMPEG_QUIET = "-8"

app = typer.Typer(
    help="Live 6D object pose from a CAD mesh and an RGB camera.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run.run)
app.command()(calibrate.calibrate)
app.command()(doctor.doctor)
app.command()(inspect.inspect)
app.command()(onboard.onboard)
app.command()(samples.samples)
app.command()(label.label)
app.command()(finetune.finetune)
app.command("eval")(evaluate.evaluate)
app.command()(codebook.codebook)
app.command()(export.export)
app.command()(engines.engines)


def main() -> None:
    """Run the command that the process's arguments name, and exit."""
    guarded(app)


def guarded(command: Callable[[], object]) -> None:
    """Run a Typer command, which exits by itself if all goes well, with messages switched on."""
    _show_only_our_messages()
    try:
        with stoppable():
            command()
    except Fs6dError as error:
        say(f"error: {error}")
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        say(f"error: {brief(error)}{place}. Check the disk and its permissions.")
    except ModuleNotFoundError as error:
        package, _, _ = (error.name or "").partition(".")
        if package not in _TRAINING_PACKAGES:
            raise
        say(f'error: This command needs {error.name}. In the checkout, run: pip install ".[train]"')
    sys.exit(1)


def _show_only_our_messages() -> None:
    """OpenCV's and FFmpeg's would come before ours, and FFmpeg's repeat a URL's password."""
    opencv_logging = getattr(cv2.utils, "logging", cv2)  # OpenCV 4.8 has it at the top
    opencv_logging.setLogLevel(_OPENCV_SILENT)
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", _FFMPEG_QUIET)
    log = logging.getLogger("fs6d_edge")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
