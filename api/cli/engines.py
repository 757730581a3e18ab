"""fs6d-edge engines"""

from typing import Annotated

import typer

from fs6d_edge.backends import gpu_name, graphs_for_gpu, open_backend
from fs6d_edge.cli import common
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import Precision
from fs6d_edge.estimator import DEMO_BUNDLE
from fs6d_edge.export.engines import ensure_engines


def engines(
    bundle: common.BundleOption = DEMO_BUNDLE,
    precision: Precision = "fp16",
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Ignore the cache.")] = False,
) -> None:
    """Build TensorRT engines for this machine and, with a GPU, check them against PyTorch."""
    loaded, gpu = Bundle.load(bundle), gpu_name()
    paths = ensure_engines(
        graphs_for_gpu(loaded, precision), len(loaded.parts), gpu, common.say, rebuild
    )
    rows = [
        (name, precision, f"{path.stat().st_size / 1e6:.1f}", str(path))
        for name, path in paths.items()
    ]
    common.print_table(("graph", "precision", "MB", "engine"), rows)
    if gpu is None:
        typer.echo("No GPU can be reached from here: the engines were built but not run.")
        return
    open_backend(loaded, "tensorrt", precision)  # raises unless every engine matches
    typer.echo(f"All engines ran on {gpu} and match the bundle's reference outputs.")
