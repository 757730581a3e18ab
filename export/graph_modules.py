"""The networks wrapped to the signatures in core.graphs. Pixel coordinates stay in FP32."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fs6d_edge.core.graphs import CANDIDATES, DETECTIONS
from fs6d_edge.networks.detector import Detector, cell_pixels, decode_boxes
from fs6d_edge.networks.rotation import RotationNet
from fs6d_edge.networks.translation import TranslationNet


class DetectorGraph(nn.Module):
    def __init__(self, net: Detector) -> None:
        super().__init__()
        self.net = net

    def forward(self, image: Tensor) -> tuple[Tensor]:
        logits, codes = self.net(image)
        height, width = logits.shape[2:]
        peaks = logits >= functional.max_pool2d(logits, 3, 1, 1)
        best, at = (logits.float() - 100 * (~peaks).float()).flatten().topk(DETECTIONS)
        row = torch.div(at, width, rounding_mode="trunc")
        index = torch.div(row, height, rounding_mode="trunc")
        codes = codes[0].permute(0, 2, 3, 1).reshape(-1, 4).index_select(0, at).float()
        centres, log_sizes = decode_boxes(
            codes, cell_pixels(at - row * width), cell_pixels(row - index * height)
        )
        half = log_sizes.exp() / 2
        return (
            torch.cat(
                [best.sigmoid()[:, None], index.float()[:, None], centres - half, centres + half], 1
            ),
        )


class _RotationGraph(nn.Module):
    def __init__(self, net: RotationNet) -> None:
        super().__init__()
        self.net = net


class RetrievalGraph(_RotationGraph):
    def forward(
        self,
        crops: Tensor,
        objects: Tensor,
        vectors: Tensor,
        codes: Tensor,
        basis: Tensor,
        mean: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        vector, query = self.net(crops)
        similarity = (vectors.index_select(0, objects) @ vector[:, :, None])[:, :, 0]
        views = similarity.float().topk(CANDIDATES).indices
        rows = objects.long()[:, None] * codes.shape[1] + views
        chosen = functional.embedding(rows, codes.flatten(0, 1))
        maps = chosen @ basis.index_select(0, objects) + mean.index_select(0, objects)[:, None]
        return vector.float(), views.int(), query, maps.unflatten(2, query.shape[1:])


class RegressionGraph(_RotationGraph):
    def forward(self, query: Tensor, templates: Tensor) -> tuple[Tensor]:
        cos_sin = self.net.in_plane(*_pairs(query, templates)).float()
        return (functional.normalize(cos_sin, dim=1).view(-1, CANDIDATES, 2),)


class VerificationGraph(_RotationGraph):
    def forward(self, query: Tensor, templates: Tensor, cos_sin: Tensor) -> tuple[Tensor]:
        scores = self.net.verifier(*_pairs(query, templates), cos_sin.flatten(0, 1))
        return (scores.float().view(-1, CANDIDATES),)


class TranslationGraph(nn.Module):
    def __init__(self, net: TranslationNet) -> None:
        super().__init__()
        self.net = net

    def forward(self, crops: Tensor, objects: Tensor) -> tuple[Tensor, Tensor]:
        geometry = self.net(crops, objects)
        return geometry.maps.float(), geometry.translation.float()


def _pairs(query: Tensor, templates: Tensor) -> tuple[Tensor, Tensor]:
    return query[:, None].expand_as(templates).flatten(0, 1), templates.flatten(0, 1)


# Each network, and the graphs made from it.
NETWORKS: dict[str, dict[str, type[nn.Module]]] = {
    "detector": {"detector": DetectorGraph},
    "rotation": {
        "retrieval": RetrievalGraph,
        "regression": RegressionGraph,
        "verification": VerificationGraph,
    },
    "translation": {"translation": TranslationGraph},
}
