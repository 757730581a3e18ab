"""fs6d-edge inspect"""

import importlib.util
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from fs6d_edge.cli import common
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.images import write_image
from fs6d_edge.core.parts import Mesh, Part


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
    common.refuse_existing(overwrite, output)
    objects = _from_bundle(path) if path.suffix.lower() == ".fs6d" else _from_meshes(path, units)
    for part, mesh in objects:
        typer.echo(f"{part.describe()}\n{_details(part, mesh)}")
    if not importlib.util.find_spec("numba"):
        common.say('No picture: drawing needs the training extra, pip install ".[train]".')
        return
    from fs6d_edge.synthesis.portrait import portrait

    output = output or Path(f"{path.resolve().stem}.inspect.png")
    write_image(output, np.vstack([portrait(*pair) for pair in objects]))
    common.say(f"Wrote {output}")


def _from_bundle(path: Path) -> list[tuple[Part, Mesh]]:
    bundle = Bundle.load(path)
    typer.echo(f"size: {bundle.notes.size}")
    for record in bundle.notes.training:
        real = f", {record.real_frames} real frames" if record.real_frames else ""
        typer.echo(f"{record.network}: {record.minutes} minutes on {record.device}{real}")
    return [(part, bundle.mesh(index)) for index, part in enumerate(bundle.parts)]


def _from_meshes(path: Path, units: str | None) -> list[tuple[Part, Mesh]]:
    from fs6d_edge.training.preparing.subjects import load_subjects
    from fs6d_edge.training.preparing.vetting import vet

    subjects = vet(load_subjects([path], units), ask=typer.echo)
    return [(subject.part, subject.mesh) for subject in subjects]


def _details(part: Part, mesh: Mesh) -> str:
    low, high = ((part.centre_m + side * part.extent_m / 2) * 1000 for side in (-1, 1))
    spans = ", ".join(
        f"{a} {lo:.1f} to {hi:.1f}" for a, lo, hi in zip("xyz", low, high, strict=True)
    )
    outside = np.linalg.norm(np.clip(0, low, high))
    origin = f"{outside:.1f} mm outside" if outside > 0.05 else "within"
    return (
        f"  {len(mesh.faces)} triangles, {part.diameter_m * 1000:.1f} mm across\n"
        f"  bounds in mm: {spans}\n"
        f"  poses are of the file's origin, which is {origin} those bounds"
    )
