"""Activation ranges. A CPU computes FP16 graphs in FP32, so only these reveal an overflow."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import onnx

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import TrainingError
from fs6d_edge.core.graphs import GRAPHS
from fs6d_edge.core.notes import Ranges
from fs6d_edge.export.precision import widen
from fs6d_edge.runtime.backends.onnx_cpu import CPU_PROVIDER, open_session

# A quarter of FP16's greatest value, since other frames will go further than those measured.
LIMIT = 16376.0


def record_ranges(name: str, half: bytes, cases: Sequence[Mapping[str, Array]]) -> Ranges:
    """The least and greatest value of each floating-point activation, over FP32 `cases`."""
    model = onnx.load_model_from_string(half)
    # Indices and pixel coordinates are kept in FP32, and may be as large as they like.
    unlimited = _fp32_activations(model)
    widen(model)
    ranges: Ranges = {}
    for tensor, values in _activations(name, model, cases):
        low = float(values.min())
        high = float(values.max())
        reach = max(-low, high)
        limit = math.inf if tensor in unlimited else LIMIT
        if not reach < limit:
            raise TrainingError(
                f"{tensor} in the {name} graph reaches {reach:.3g}, too near "
                "FP16's limit. Delete the checkpoints and train again."
            )
        earlier_low, earlier_high = ranges.get(tensor, (low, high))
        ranges[tensor] = (min(earlier_low, low), max(earlier_high, high))
    return ranges


def _fp32_activations(model: onnx.ModelProto) -> set[str]:
    inferred = onnx.shape_inference.infer_shapes(model).graph.value_info
    return {
        value.name
        for value in inferred
        if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT
    }


def _activations(
    name: str, model: onnx.ModelProto, cases: Sequence[Mapping[str, Array]]
) -> Iterator[tuple[str, Array]]:
    """For one case after another, the name and values of each FP32 tensor that a node makes."""
    tensors = _expose_activations(model.graph)
    session = open_session(name, model.SerializeToString(), CPU_PROVIDER)
    for case in cases:
        feeds = {tensor: case[tensor] for tensor in GRAPHS[name].inputs}
        for tensor, values in zip(tensors, session.run(tensors, feeds), strict=True):
            if isinstance(values, np.ndarray) and values.dtype == np.float32 and values.size:
                yield tensor, values


def _expose_activations(graph: onnx.GraphProto) -> list[str]:
    """Make every computed tensor an output, and give their names."""
    computing = [node for node in graph.node if node.op_type != "Constant"]
    # An optional output that is left out has no name.
    tensors = [name for node in computing for name in node.output if name]
    outputs = {value.name for value in graph.output}
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in tensors if name not in outputs)
    return tensors
