"""fs6d-edge codebook"""

from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge.cli import common
from fs6d_edge.cli.delivery import TrialFramesOption, deliver
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.training.options import TRIAL_FRAMES, check_trial_frames


def codebook(
    bundle: common.BundleArgument,
    views: Annotated[
        int | None, typer.Option(help="Rebuild with this many views of each object.")
    ] = None,
    dims: Annotated[int | None, typer.Option(help="Rebuild with this many PCA dimensions.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="[default: rewrite BUNDLE]")
    ] = None,
    overwrite: common.OverwriteOption = False,
    trial_frames: TrialFramesOption = TRIAL_FRAMES,
) -> None:
    """Show a bundle's codebooks or, with --views, --dims or -o, rebuild them."""
    loaded = Bundle.load(bundle)
    if (views, dims, output) != (None, None, None):
        common.refuse_existing(overwrite, output)
        check_trial_frames(trial_frames)
        from fs6d_edge.training.finishing.assembly import finish, with_codebook

        _, old_views, old_dims = loaded.codebook.codes.shape
        sizes = old_views if views is None else views, old_dims if dims is None else dims
        loaded, test = finish(with_codebook(loaded, *sizes), None, trial_frames)
        deliver(loaded, test, output or bundle, remedy="Give more --views or --dims.")
    objects, count, width = loaded.codebook.codes.shape
    megabytes = loaded.codebook.bytes / objects / 1e6
    rows = [(part.name, str(count), str(width), f"{megabytes:.2f}") for part in loaded.parts]
    common.print_table(("object", "views", "dims", "MB"), rows)
