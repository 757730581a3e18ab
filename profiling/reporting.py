"""What the profilers share: options, the JSON file, and the chart."""

import json
from collections.abc import Callable, Mapping
from io import BytesIO
from pathlib import Path
from typing import Annotated, Any

import typer
from PIL import Image, ImageDraw, ImageFont

from fs6d_edge.cli.common import say
from fs6d_edge.cli.main import guarded
from fs6d_edge.core.files import write_bytes

JsonOption = Annotated[Path | None, typer.Option("--json", help="Write every figure here.")]
ChartOption = Annotated[bool, typer.Option(help="Draw build/NAME.png, or beside the JSON file.")]
FullOption = Annotated[bool, typer.Option("--full", help="Add the sweeps, which take minutes.")]
InputOption = Annotated[str | None, typer.Option(help="Your own frames, with --intrinsics.")]
_ROW, _LEFT, _BAR = 26, 300, 420


def launch(main: Callable[..., None]) -> None:
    guarded(lambda: typer.run(main))


def save(
    name: str, figures: dict[str, Any], json_file: Path | None, bars: Mapping[str, float] | None,
    unit: str,
) -> None:  # fmt: skip
    if json_file:
        write_bytes(json_file, json.dumps(figures, indent=1).encode())
    if bars:
        path = (json_file.parent if json_file else Path("build")) / f"{name}.png"
        write_bytes(path, _chart(figures["hardware"], bars, unit))
        say(f"Drew {path}")


def _chart(title: str, bars: Mapping[str, float], unit: str) -> bytes:
    """With Pillow, so that the base install can draw it."""
    image = Image.new("RGB", (_LEFT + _BAR + 110, _ROW * (len(bars) + 2)), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(14)
    draw.text((12, 10), title, "black", font)
    for row, (label, value) in enumerate(bars.items()):
        y, end = _ROW * (row + 2), _LEFT + _BAR * max(value, 0) / max(bars.values())
        draw.text((_LEFT - 8, y), label, "black", font, "rm")
        foreign = "baseline" in label or "paper" in label
        draw.rectangle((_LEFT, y - 9, end, y + 9), "#a0a6ad" if foreign else "#2a76c6")
        draw.text((end + 6, y), f"{value:.1f} {unit}", "black", font, "lm")
    file = BytesIO()
    image.save(file, "PNG")
    return file.getvalue()
