"""PyTorch networks to FP16 ONNX graphs, and their weights back again."""

import copy
import logging
import warnings
from typing import Any

import onnx
import torch
from onnx import numpy_helper
from onnxscript import optimizer
from torch import Tensor, nn

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BundleError
from fs6d_edge.core.graphs import GRAPHS, TENSORS, Bounds
from fs6d_edge.export.graph_modules import NETWORKS
from fs6d_edge.export.precision import read_graph

# Opset 20 renames GridSample's mode, and TensorRT then silently samples the nearest pixel.
OPSET = 19
_PREFIX = "net."


def export_network(name: str, net: nn.Module, bounds: Bounds) -> dict[str, bytes]:
    half = copy.deepcopy(net).cpu().eval().half().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    return {
        graph: _export(graph, wrap(half).eval(), bounds) for graph, wrap in NETWORKS[name].items()
    }


def stored_weights(bundle: Bundle, name: str, net: nn.Module) -> dict[str, Tensor]:
    """`net`'s state, from the graphs. They keep BatchNorm unfolded, so nothing is stored twice."""
    state = {
        tensor.name.removeprefix(_PREFIX): torch.tensor(numpy_helper.to_array(tensor))
        for graph in NETWORKS[name]
        for tensor in read_graph(bundle, graph).graph.initializer
    }
    wanted = [key for key, value in net.state_dict().items() if value.is_floating_point()]
    if missing := [key for key in wanted if key not in state]:
        raise BundleError(
            f"The {name} network of {bundle.source} lacks {missing[0]}. Onboard its meshes again."
        )
    return {key: state[key] for key in wanted}


def _export(graph: str, module: nn.Module, bounds: Bounds) -> bytes:
    spec = GRAPHS[graph]
    # Tracing would take a size of one for a constant.
    sizes = bounds.usual | {"batch": 3}
    tensors = [TENSORS[name] for name in spec.inputs]
    example = tuple(
        torch.zeros(t.shape(sizes), dtype=getattr(torch, t.dtype("fp16").name)) for t in tensors
    )
    free = [
        {i: a for i, a in enumerate(t.axes) if isinstance(a, str) and a != "objects"}
        for t in tensors
    ]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            module,
            example,
            input_names=spec.inputs,
            output_names=spec.outputs,
            opset_version=OPSET,
            dynamic_shapes=free,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    optimizer.inline(program.model)
    optimizer.fold_constants(program.model, input_size_limit=16, onnx_shape_inference=True)
    optimizer.remove_unused_nodes(program.model)
    model = program.model_proto
    _strip(model)
    onnx.checker.check_model(model)
    return model.SerializeToString()


def _strip(model: onnx.ModelProto) -> None:
    """The exporter records stack traces, with the paths of the machine that it ran on."""
    graph = model.graph
    del graph.value_info[:]
    items: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for item in items:
        item.ClearField("metadata_props")
        item.ClearField("doc_string")
    model.ir_version = 9
