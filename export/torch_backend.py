"""PyTorch's networks behind the backends' contract."""

from collections.abc import Mapping, Sequence

import torch
from torch import nn

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.graphs import GRAPHS, Precision
from fs6d_edge.export.graph_modules import NETWORKS
from fs6d_edge.runtime.backends.onnx_cpu import codebook_at


class TorchBackend:
    """Runs the networks on their own device. For FP16, which is real here, it converts them."""

    name = "torch"

    def __init__(
        self,
        networks: Mapping[str, nn.Module],
        codebook: Mapping[str, Array],
        precision: Precision = "fp32",
    ) -> None:
        self.precision = precision
        any_network = next(iter(networks.values()))
        self._device = next(any_network.parameters()).device
        self._graphs: dict[str, nn.Module] = {}
        for name, network in networks.items():
            if precision == "fp16":
                network.half()
            for graph, wrap in NETWORKS[name].items():
                self._graphs[graph] = wrap(network).eval()
        self._codebook = self._tensors(codebook_at(codebook, precision)) if codebook else {}

    @torch.inference_mode()
    def run(
        self, graphs: Sequence[str], feeds: Mapping[str, Array], wanted: Sequence[str]
    ) -> dict[str, Array]:
        """Run `graphs` in order. Any of their tensors can be wanted, the codebook's too."""
        values = self._codebook | self._tensors(feeds)
        for graph in graphs:
            inputs = [values[name] for name in GRAPHS[graph].inputs]
            outputs = self._graphs[graph](*inputs)
            values.update(zip(GRAPHS[graph].outputs, outputs, strict=True))
        return {name: values[name].contiguous().cpu().numpy() for name in wanted}

    def close(self) -> None:
        """Let go of the networks."""
        self._graphs.clear()

    def _tensors(self, arrays: Mapping[str, Array]) -> dict[str, torch.Tensor]:
        return {name: torch.tensor(array, device=self._device) for name, array in arrays.items()}
