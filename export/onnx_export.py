"""PyTorch networks to FP16 ONNX graphs."""

import copy
import logging
import warnings
from typing import Any

import onnx
import torch
from onnxscript import optimizer
from torch import Tensor, nn

from fs6d_edge.core.graphs import GRAPHS, TENSORS, Bounds
from fs6d_edge.export.graph_modules import NETWORKS

# Opset 20 renames GridSample's mode, and TensorRT then silently samples the nearest pixel.
OPSET = 19
_IR_VERSION = 9  # the one that came with opset 19
# Tracing would take a size of one for a constant.
_TRACED_BATCH = 3
# Enough for the arithmetic of shapes. Weights are not folded, so that they can be read back.
_MOST_FOLDED_VALUES = 16


def export_network(name: str, net: nn.Module, bounds: Bounds) -> dict[str, bytes]:
    """Each graph that is made from the network, by name. The network is left as it is."""
    half = copy.deepcopy(net).cpu().eval().half()
    half.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    graphs = {}
    for graph, wrap in NETWORKS[name].items():
        model = _simplified(_trace(graph, wrap(half).eval(), bounds))
        _strip(model)
        onnx.checker.check_model(model)
        graphs[graph] = model.SerializeToString()
    return graphs


def _trace(graph: str, module: nn.Module, bounds: Bounds) -> torch.onnx.ONNXProgram:
    spec = GRAPHS[graph]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            module,
            tuple(_example(name, bounds) for name in spec.inputs),
            input_names=spec.inputs,
            output_names=spec.outputs,
            opset_version=OPSET,
            dynamic_shapes=[_free_axes(name) for name in spec.inputs],
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    return program


def _example(name: str, bounds: Bounds) -> Tensor:
    spec = TENSORS[name]
    shape = spec.shape(bounds.usual | {"batch": _TRACED_BATCH})
    return torch.zeros(shape, dtype=getattr(torch, spec.dtype("fp16").name))


def _free_axes(name: str) -> dict[int, str]:
    """A tensor's named axes by position, but for the objects, whose number the weights fix."""
    return {
        position: axis
        for position, axis in enumerate(TENSORS[name].axes)
        if isinstance(axis, str) and axis != "objects"
    }


def _simplified(program: torch.onnx.ONNXProgram) -> onnx.ModelProto:
    optimizer.inline(program.model)
    optimizer.fold_constants(
        program.model, input_size_limit=_MOST_FOLDED_VALUES, onnx_shape_inference=True
    )
    optimizer.remove_unused_nodes(program.model)
    return program.model_proto


def _strip(model: onnx.ModelProto) -> None:
    """The exporter records stack traces, with the paths of the machine that it ran on."""
    graph = model.graph
    del graph.value_info[:]
    items: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for item in items:
        item.ClearField("metadata_props")
        item.ClearField("doc_string")
    model.ir_version = _IR_VERSION
