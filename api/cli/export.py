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
from fs6d_edge.core.files import write_together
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
    from fs6d_edge.export.precision import graphs_at  # onnx is slow to import

    loaded = Bundle.load(bundle)
    require_accuracy(loaded, precision, target)
    graphs = graphs_at(loaded, precision, target)
    arrays = host_guide.plain_arrays(loaded, precision)
    files = {f"{name}.onnx": graph for name, graph in graphs.items()}
    files["README.md"] = host_guide.guide()
    files["model.json"] = json.dumps(
        host_guide.describe(loaded, precision, arrays), indent=1
    ).encode()
    for name, array in arrays.items():
        np.save(buffer := BytesIO(), array)
        files[name] = buffer.getvalue()
    common.refuse_existing(overwrite, *(output / name for name in files))
    shares = _parity(loaded, precision, target)
    write_together({output / name: data for name, data in files.items()})
    rows = [
        (str(output / f"{name}.onnx"), precision, f"{shares[name]:.0%}" if shares else "not run")
        for name in GRAPHS
    ]
    common.print_table(("graph", "precision", "error against PyTorch, of its limit"), rows)


def _parity(bundle: Bundle, precision: Precision, target: Int8Form) -> dict[str, float] | None:
    """None where ONNX Runtime cannot be loaded: the graphs are still of use to TensorRT."""
    from fs6d_edge.export.precision import on_cpu

    try:
        load_onnxruntime()
    except BackendError as error:
        common.say(f"The graphs are not checked. {error}")
        return None
    return check_parity(on_cpu(bundle, precision, target), bundle.reference.tensors())
