"""What the profilers share: options, the JSON file, and the chart."""

import json
import multiprocessing
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
import typer

from fs6d_edge.cli.common import say
from fs6d_edge.cli.main import guarded
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.files import write_bytes
from fs6d_edge.core.images import write_image

JsonOption = Annotated[Path | None, typer.Option("--json", help="Write every figure here.")]
ChartOption = Annotated[bool, typer.Option(help="Draw build/NAME.png, or beside the JSON file.")]
FullOption = Annotated[bool, typer.Option("--full", help="Add the sweeps, which take minutes.")]
InputOption = Annotated[str | None, typer.Option(help="Your own frames, with --intrinsics.")]
_ROW, _LEFT, _BAR = 26, 300, 420


def launch(main: Callable[..., None]) -> None:
    guarded(lambda: typer.run(main))


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call `function` in a fresh process, and give its result."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def save(
    name: str,
    figures: dict[str, Any],
    json_file: Path | None,
    bars: Mapping[str, float] | None,
    unit: str,
) -> None:
    if json_file:
        write_bytes(json_file, json.dumps(figures, indent=1).encode())
    if bars:
        path = (json_file.parent if json_file else Path("build")) / f"{name}.png"
        write_image(path, _chart(figures["hardware"], bars, unit))
        say(f"Drew {path}")


def _chart(title: str, bars: Mapping[str, float], unit: str) -> Array:
    """With OpenCV, so that the base install can draw it."""
    image = np.full((_ROW * (len(bars) + 2), _LEFT + _BAR + 110, 3), 255, np.uint8)

    def write(text: str, x: int, y: int) -> None:
        cv2.putText(
            image, text, (x, y + 5), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA
        )

    write(title, 12, 18)
    for row, (label, value) in enumerate(bars.items()):
        y, end = _ROW * (row + 2), _LEFT + round(_BAR * max(value, 0) / max(bars.values()))
        image[y - 9 : y + 9, _LEFT:end] = (160, 166, 173) if "baseline" in label else (42, 118, 198)
        write(label, 12, y)
        write(f"{value:.1f} {unit}", end + 6, y)
    return image
