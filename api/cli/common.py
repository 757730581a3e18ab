"""Options and printing that the commands share."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from fs6d_edge.backends import BackendName
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.graphs import Precision

BundleArgument = Annotated[Path, typer.Argument(help="A .fs6d bundle.")]
BundleOption = Annotated[
    Path, typer.Option(help="A .fs6d bundle.  [default: the demo object]", show_default=False)
]
IntrinsicsOption = Annotated[
    Path | None, typer.Option(help="A calibration: OpenCV's, ROS's, BOP's, or a 3x3 matrix.")
]
BackendOption = Annotated[BackendName, typer.Option(help="auto takes the fastest that works.")]
PrecisionOption = Annotated[
    Precision | None, typer.Option(help="[default: fp16 on a GPU, fp32 on a CPU]")
]
RefineOption = Annotated[bool, typer.Option(help="--no-refine gives the two branches' own pose.")]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace existing output files.")
]
MESHES_HELP = "PLY, OBJ, STL, GLB or STEP files, or a BOP models folder."
MeshesArgument = Annotated[list[Path], typer.Argument(help=MESHES_HELP)]
SensorOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Which, if the split has several.")
]
SizeOption = Annotated[
    Literal["small", "large"] | None,
    typer.Option(help="The networks' size. Large is for a GPU.  [default: small]"),
]
ColourOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[NAME=]COLOUR",
        help="The real part's colour: a name, '#RRGGBB' or metal.  [default: the mesh's, or any]",
    ),
]
UnitsOption = Annotated[
    str | None,
    typer.Option(help="The meshes' unit: mm, cm, m or in. GLB, STEP and BOP state theirs."),
]
BackgroundsOption = Annotated[
    Path | None, typer.Option(help="A folder of your own photographs, without the objects.")
]
DistanceOption = Annotated[
    tuple[float, float] | None,
    typer.Option(
        metavar="NEAR FAR", help="Working range in metres.  [default: 1.8 to 12 diameters]"
    ),
]
UpOption = Annotated[
    Literal["x", "y", "z", "-x", "-y", "-z"] | None,
    typer.Option(
        help="For parts that mostly stand before a level camera: the axis that points up."
    ),
]
SymmetryOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[NAME=]SPEC",
        help="none, found, or axes and folds such as z:6 or z:inf,x:2.  "
        "[default: found, unless a small feature breaks it]",
    ),
]

# The user:password@ of a URL. A Path has only one slash after the scheme.
_LOGIN = re.compile(r"(?<=\w:/)(?P<second_slash>/?)[^\s/:]*:\S*@")


def say(message: str) -> None:
    """Everything but results goes to standard error."""
    # A URL given where a path belongs would show its password in the error.
    typer.echo(_LOGIN.sub(r"\g<second_slash>", message), err=True)


def refuse_same(*inputs: Path | None, outputs: Sequence[Path | None]) -> None:
    """Raise if an output is the same file as an input, or as another output."""
    taken = [os.path.realpath(path) for path in inputs if path]
    for path in filter(None, outputs):
        real_path = os.path.realpath(path)
        if real_path in taken:
            raise InputError(
                f"{path} is both written and used for something else. Give another name."
            )
        taken.append(real_path)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print what `format_table` gives."""
    typer.echo(format_table(columns, rows))


def format_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Plain and never wrapped, so that it survives a pipe."""
    table = [columns, *rows]
    first_width, *other_widths = (max(map(len, column)) for column in zip(*table, strict=True))
    lines = []
    for first, *others in table:
        cells = [cell.rjust(width) for cell, width in zip(others, other_widths, strict=True)]
        lines.append("  ".join([first.ljust(first_width), *cells]))
    return "\n".join(lines)
