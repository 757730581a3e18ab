"""fs6d-edge codebook"""

from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge.cli import common
from fs6d_edge.cli.delivery import TrialFramesOption, print_self_test, say_written
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.files import refuse_existing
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
        refuse_existing(overwrite, output)
        check_trial_frames(trial_frames)
        loaded = _rebuild(loaded, views, dims, trial_frames, output or bundle)
    _print_sizes(loaded)


def _rebuild(
    bundle: Bundle, views: int | None, dims: int | None, trial_frames: int, output: Path
) -> Bundle:
    """A size that is not given stays as it is."""
    from fs6d_edge.training.finishing.assembly import finish, with_codebook
    from fs6d_edge.training.finishing.delivery import deliver

    _, old_views, old_dims = bundle.codebook.codes.shape
    views = old_views if views is None else views
    dims = old_dims if dims is None else dims
    rebuilt, test = finish(with_codebook(bundle, views, dims), trial_frames=trial_frames)
    written = deliver(rebuilt, test, output, print_self_test, "Give more --views or --dims.")
    say_written(written)
    return rebuilt


def _print_sizes(bundle: Bundle) -> None:
    objects, views, dims = bundle.codebook.codes.shape
    megabytes = bundle.codebook.bytes / objects / 1e6
    rows = [(part.name, str(views), str(dims), f"{megabytes:.2f}") for part in bundle.parts]
    common.print_table(("object", "views", "dims", "MB"), rows)
