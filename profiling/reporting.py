"""What the profilers share: how they start, their options, and the files that they write."""

import importlib.util
import json
import multiprocessing
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from fs6d_edge.cli.common import say
from fs6d_edge.cli.main import guarded
from fs6d_edge.core.files import write_bytes
from fs6d_edge.core.images import write_image
from fs6d_edge.profiling.bar_chart import draw_bar_chart

JsonOption = Annotated[Path | None, typer.Option("--json", help="Write every figure here.")]
ChartOption = Annotated[bool, typer.Option(help="Draw build/NAME.png, or beside the JSON file.")]
FullOption = Annotated[bool, typer.Option("--full", help="Add the sweeps, which take minutes.")]
InputOption = Annotated[str | None, typer.Option(help="Your own frames, with --intrinsics.")]

Result = TypeVar("Result")


def launch(main: Callable[..., None]) -> None:
    """Run `main` on the command line's arguments. An expected failure becomes one line."""
    guarded(lambda: typer.run(main))


def apart(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call `function` in a fresh process, and give its result."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def has_networks() -> bool:
    """Whether the PyTorch networks can be built, which the base install cannot do."""
    return all(importlib.util.find_spec(name) for name in ("torch", "timm"))


def save(
    name: str,
    figures: dict[str, Any],
    json_file: Path | None,
    bars: Mapping[str, float] | None,
    unit: str,
) -> None:
    """Write the figures if there is a file for them, and a chart if there are bars."""
    if json_file:
        write_bytes(json_file, json.dumps(figures, indent=1).encode())
    if bars:
        folder = json_file.parent if json_file else Path("build")
        path = folder / f"{name}.png"
        write_image(path, draw_bar_chart(figures["hardware"], bars, unit))
        say(f"Drew {path}")
