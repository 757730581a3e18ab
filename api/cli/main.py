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
    guarded(app)


def guarded(command: Callable[[], object]) -> None:
    # Their own messages would come before ours, and FFmpeg's repeat a URL's password.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # OpenCV 4.8 has it at the top
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    log = logging.getLogger("fs6d_edge")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        with stoppable():
            command()
    except Fs6dError as error:
        say(f"error: {error}")
    except OSError as error:
        say(
            f"error: {brief(error)}{f': {error.filename}' if error.filename else ''}. "
            "Check the disk and its permissions."
        )
    except ModuleNotFoundError as error:
        if (error.name or "").split(".")[0] not in _TRAINING_PACKAGES:
            raise
        say(f'error: This command needs {error.name}. In the checkout, run: pip install ".[train]"')
    sys.exit(1)
