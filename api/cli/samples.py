"""fs6d-edge samples"""

from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge.cli import common
from fs6d_edge.core.files import refuse_existing
from fs6d_edge.core.images import write_image
from fs6d_edge.training.onboarding_policy import DEFAULT_SIZE

# Of backgrounds and clutter: enough variety for one sheet.
_PRINTS = 60


def samples(
    meshes: common.MeshesArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The PNG or JPEG to write.")],
    units: common.UnitsOption = None,
    size: common.SizeOption = None,
    colour: common.ColourOption = None,
    distance: common.DistanceOption = None,
    up: common.UpOption = None,
    symmetry: common.SymmetryOption = None,
    backgrounds: common.BackgroundsOption = None,
    overwrite: common.OverwriteOption = False,
) -> None:
    """Draw a sheet of the pictures that onboard would train on."""
    refuse_existing(overwrite, output)
    from fs6d_edge.synthesis.contact_sheet import contact_sheet
    from fs6d_edge.synthesis.tracing.library import Stock
    from fs6d_edge.training.preparing.new_subjects import prepare_subjects
    from fs6d_edge.training.preparing.subjects import detector_scale, load_subjects

    loaded = load_subjects(meshes, units, distance, up)
    subjects = prepare_subjects(loaded, symmetry or (), colour or (), ask=common.say)
    for subject in subjects:
        common.say(subject.describe())
    stock = Stock(subjects, _PRINTS, "cpu", backgrounds)
    scale = detector_scale(subjects, size or DEFAULT_SIZE)
    write_image(output, contact_sheet(stock, scale.typical_focal_px))
    common.say(f"Wrote {output}")
