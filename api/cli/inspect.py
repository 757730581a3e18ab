"""fs6d-edge inspect"""

import importlib.util
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from fs6d_edge.cli import common
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.files import refuse_existing
from fs6d_edge.core.images import write_image
from fs6d_edge.core.parts import Mesh, Part

# Nearer to the bounds than this, the gap would be printed as 0.0.
_LEAST_GAP_MM = 0.05


def inspect(
    path: Annotated[Path, typer.Argument(help="A mesh, a BOP models folder or a .fs6d bundle.")],
    units: common.UnitsOption = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The picture.  [default: NAME.inspect.png]"),
    ] = None,
    overwrite: common.OverwriteOption = False,
) -> None:
    """Show size, axes, origin and symmetries, with a picture."""
    refuse_existing(overwrite, output)
    if path.suffix.lower() == ".fs6d":
        bundle = Bundle.load(path)
        _print_training(bundle)
        objects = [(part, bundle.mesh(index)) for index, part in enumerate(bundle.parts)]
    else:
        objects = _from_meshes(path, units)
    for part, mesh in objects:
        typer.echo(f"{part.describe()}\n{_details(part, mesh)}")
    if not importlib.util.find_spec("numba"):
        common.say('No picture: drawing needs the training extra, pip install ".[train]".')
        return
    from fs6d_edge.synthesis.portrait import portrait

    output = output or Path(f"{path.resolve().stem}.inspect.png")
    write_image(output, np.vstack([portrait(part, mesh) for part, mesh in objects]))
    common.say(f"Wrote {output}")


def _print_training(bundle: Bundle) -> None:
    typer.echo(f"size: {bundle.notes.size}")
    for record in bundle.notes.training:
        real = f", {record.real_frames} real frames" if record.real_frames else ""
        typer.echo(f"{record.network}: {record.minutes} minutes on {record.device}{real}")


def _from_meshes(path: Path, units: str | None) -> list[tuple[Part, Mesh]]:
    from fs6d_edge.training.preparing.new_subjects import prepare_subjects
    from fs6d_edge.training.preparing.subjects import load_subjects

    subjects = prepare_subjects(load_subjects([path], units), ask=typer.echo)
    return [(subject.part, subject.mesh) for subject in subjects]


def _details(part: Part, mesh: Mesh) -> str:
    lows_mm = (part.centre_m - part.extent_m / 2) * 1000
    highs_mm = (part.centre_m + part.extent_m / 2) * 1000
    bounds = zip("xyz", lows_mm, highs_mm, strict=True)
    spans = ", ".join(f"{axis} {low:.1f} to {high:.1f}" for axis, low, high in bounds)
    nearest_to_origin = np.clip(0, lows_mm, highs_mm)
    gap_mm = np.linalg.norm(nearest_to_origin)
    origin = f"{gap_mm:.1f} mm outside" if gap_mm > _LEAST_GAP_MM else "within"
    return (
        f"  {len(mesh.faces)} triangles, {part.diameter_m * 1000:.1f} mm across\n"
        f"  bounds in mm: {spans}\n"
        f"  poses are of the file's origin, which is {origin} those bounds"
    )
