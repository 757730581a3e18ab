"""fs6d-edge export"""

import json
from io import BytesIO
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from fs6d_edge.cli import common
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BackendError
from fs6d_edge.core.files import refuse_existing, write_together
from fs6d_edge.core.graphs import GRAPHS, Int8Form, Precision
from fs6d_edge.core.onnx_runtime import load_onnxruntime
from fs6d_edge.export import host_guide
from fs6d_edge.export.accuracy_check import require_accuracy
from fs6d_edge.export.parity import check_parity


def export(
    bundle: common.BundleArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write in.")],
    precision: Precision = "fp32",
    target: Annotated[Int8Form, typer.Option(help="Whose form of INT8 to write.")] = "tensorrt",
    overwrite: common.OverwriteOption = False,
) -> None:
    """Write the graphs, arrays, reference tensors and a guide, for another runtime."""
    loaded = Bundle.load(bundle)
    require_accuracy(loaded, precision, target)
    contents = _contents(loaded, precision, target)
    files = {output / name: data for name, data in contents.items()}
    refuse_existing(overwrite, *files)
    error_shares = _parity(loaded, precision, target)
    write_together(files)
    rows = []
    for name in GRAPHS:
        error = f"{error_shares[name]:.0%}" if error_shares else "not run"
        rows.append((str(output / f"{name}.onnx"), precision, error))
    common.print_table(("graph", "precision", "error against PyTorch, of its limit"), rows)


def _contents(bundle: Bundle, precision: Precision, target: Int8Form) -> dict[str, bytes]:
    """Each file to write, by its name in the folder."""
    from fs6d_edge.export.precision import graphs_at  # onnx is slow to import

    graphs = graphs_at(bundle, precision, target)
    arrays = host_guide.plain_arrays(bundle, precision)
    description = host_guide.describe(bundle, precision, arrays)
    contents = {f"{name}.onnx": graph for name, graph in graphs.items()}
    contents["README.md"] = host_guide.guide()
    contents["model.json"] = json.dumps(description, indent=1).encode()
    for name, array in arrays.items():
        buffer = BytesIO()
        np.save(buffer, array)
        contents[name] = buffer.getvalue()
    return contents


def _parity(bundle: Bundle, precision: Precision, target: Int8Form) -> dict[str, float] | None:
    """None where ONNX Runtime cannot be loaded: the graphs are still of use to TensorRT."""
    from fs6d_edge.export.precision import on_cpu

    try:
        load_onnxruntime()
    except BackendError as error:
        common.say(f"The graphs are not checked. {error}")
        return None
    return check_parity(on_cpu(bundle, precision, target), bundle.reference.tensors())
