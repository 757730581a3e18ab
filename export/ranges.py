"""Activation ranges. A CPU computes FP16 graphs in FP32, so only these reveal an overflow."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import onnx

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import TrainingError
from fs6d_edge.core.graphs import GRAPHS
from fs6d_edge.core.notes import Ranges
from fs6d_edge.export.precision import widen
from fs6d_edge.runtime.backends.onnx_cpu import open_session

# A quarter of FP16's greatest value, since other frames will go further than those measured.
LIMIT = 16376.0


def record_ranges(name: str, half: bytes, cases: Sequence[Mapping[str, Array]]) -> Ranges:
    """The least and greatest value of each floating-point activation, over FP32 `cases`."""
    model = onnx.load_model_from_string(half)
    # Indices and pixel coordinates are kept in FP32, and may be as large as they like.
    inferred = onnx.shape_inference.infer_shapes(model).graph.value_info
    wide = {v.name for v in inferred if v.type.tensor_type.elem_type == onnx.TensorProto.FLOAT}
    widen(model)
    made = [
        output
        for node in model.graph.node
        if node.op_type != "Constant"
        for output in node.output
        if output
    ]
    known = {output.name for output in model.graph.output}
    model.graph.output.extend(onnx.ValueInfoProto(name=n) for n in made if n not in known)
    session = open_session(name, model.SerializeToString(), "CPUExecutionProvider")
    ranges: Ranges = {}
    for case in cases:
        values = session.run(made, {key: case[key] for key in GRAPHS[name].inputs})
        for tensor, value in zip(made, values, strict=True):
            if isinstance(value, np.ndarray) and value.dtype == np.float32 and value.size:
                low, high = float(value.min()), float(value.max())
                if not max(-low, high) < (math.inf if tensor in wide else LIMIT):
                    raise TrainingError(
                        f"{tensor} in the {name} graph reaches {max(-low, high):.3g}, too near "
                        "FP16's limit. Delete the checkpoints and train again."
                    )
                before = ranges.get(tensor, (low, high))
                ranges[tensor] = (min(before[0], low), max(before[1], high))
    return ranges
