"""fs6d-edge engines"""

from typing import Annotated

import typer

from fs6d_edge.backends import find_gpu, graphs_for_tensorrt, open_backend
from fs6d_edge.cli import common
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BackendError
from fs6d_edge.core.graphs import Precision
from fs6d_edge.export.engines import Target, ensure_engines, every_target, require_target
from fs6d_edge.model import DEMO_BUNDLE
from fs6d_edge.runtime.backends.cuda import Gpu


def engines(
    bundle: common.BundleOption = DEMO_BUNDLE,
    precision: Precision = "fp16",
    architecture: Annotated[
        str | None,
        typer.Option(
            help="A compute capability such as 8.6, for TensorRT for RTX.  "
            "[default: this GPU's; without one, all]"
        ),
    ] = None,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Ignore the cache.")] = False,
) -> None:
    """Build TensorRT engines and, for this machine's GPU, check them against PyTorch."""
    loaded = Bundle.load(bundle)
    gpu = _own_gpu(architecture)
    targets = _targets(gpu, architecture, precision)
    require_target(targets[0], precision)
    graphs = graphs_for_tensorrt(loaded, precision)
    rows = []
    for target in targets:
        paths = ensure_engines(graphs, loaded.bounds, target, common.say, rebuild)
        for name, path in paths.items():
            megabytes = f"{path.stat().st_size / 1e6:.1f}"
            rows.append((name, precision, target.architecture, megabytes, str(path)))
    common.print_table(("graph", "precision", "architecture", "MB", "engine"), rows)
    if gpu:
        open_backend(loaded, "tensorrt", precision)  # raises unless every engine matches
        typer.echo(f"All engines ran on {gpu} and match the bundle's reference outputs.")
    else:
        typer.echo("No such GPU can be reached from here: the engines were built but not run.")


def _own_gpu(architecture: str | None) -> Gpu | None:
    """This machine's GPU, unless the engines are wanted for another kind."""
    gpu = find_gpu()
    if gpu and architecture in (None, gpu.architecture):
        return gpu
    return None


def _targets(gpu: Gpu | None, architecture: str | None, precision: Precision) -> list[Target]:
    if gpu:
        return [Target(gpu.architecture, gpu.name)]
    if architecture:
        return [Target(architecture)]
    return _those_with(precision, every_target())


def _those_with(precision: Precision, targets: list[Target]) -> list[Target]:
    """The targets that can have `precision`. The others are named as left out."""
    kept = []
    for target in targets:
        try:
            require_target(target, precision)
            kept.append(target)
        except BackendError as error:
            common.say(f"Leaving out {target.architecture}: {error}")
    return kept
