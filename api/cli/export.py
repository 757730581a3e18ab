"""fs6d-edge export"""

from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge.backends import open_backend
from fs6d_edge.cli import common
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.files import write_bytes
from fs6d_edge.core.graphs import Precision
from fs6d_edge.export.parity import check_parity
from fs6d_edge.export.precision import graphs_at

_ARRAYS = ("codebook.safetensors", "reference.safetensors")


def export(
    bundle: common.BundleArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write in.")],
    precision: Precision = "fp32",
    overwrite: common.OverwriteOption = False,
) -> None:
    """Write the five graphs as plain ONNX files, with the codebook and reference tensors."""
    loaded = Bundle.load(bundle)
    files = {output / f"{name}.onnx": graph for name, graph in graphs_at(loaded, precision).items()}
    files |= {output / name: loaded.members[name] for name in _ARRAYS}
    common.refuse_existing(overwrite, *files)
    errors = check_parity(open_backend(loaded, "cpu", precision), loaded.arrays("reference"))
    for path, data in files.items():
        write_bytes(path, data)
    rows = [
        (str(output / f"{name}.onnx"), precision, f"{error:.1e}") for name, error in errors.items()
    ]
    common.print_table(("graph", "precision", "error against PyTorch"), rows)
