"""The networks wrapped to the signatures in core.graphs. Pixel coordinates stay in FP32."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fs6d_edge.core.graphs import CANDIDATES, DETECTIONS
from fs6d_edge.networks.detector import Detector, cell_pixels, decode_boxes
from fs6d_edge.networks.rotation import RotationNet
from fs6d_edge.networks.translation import TranslationNet

# Taken from the logit of a cell that has a better neighbour, which then scores nothing.
_SUPPRESSION = 100
_BOX_CODE_LENGTH = 4


class DetectorGraph(nn.Module):
    """An image to its best boxes, of any object."""

    def __init__(self, net: Detector) -> None:
        super().__init__()
        self.net = net

    def forward(self, image: Tensor) -> tuple[Tensor]:
        logits, codes = self.net(image)
        height, width = logits.shape[2:]
        is_peak = logits >= functional.max_pool2d(logits, kernel_size=3, stride=1, padding=1)
        peak_logits = logits.float() - _SUPPRESSION * (~is_peak).float()
        best_logits, cells = peak_logits.flatten().topk(DETECTIONS)
        # Cells are counted along each row, and rows down all the objects' maps in turn.
        stacked_rows = torch.div(cells, width, rounding_mode="trunc")
        objects = torch.div(stacked_rows, height, rounding_mode="trunc")

        codes_by_cell = codes[0].permute(0, 2, 3, 1).reshape(-1, _BOX_CODE_LENGTH)
        best_codes = codes_by_cell.index_select(0, cells).float()
        x = cell_pixels(cells - stacked_rows * width)
        y = cell_pixels(stacked_rows - objects * height)
        centres, log_sizes = decode_boxes(best_codes, x, y)
        half_sizes = log_sizes.exp() / 2
        columns = [
            best_logits.sigmoid()[:, None],
            objects.float()[:, None],
            centres - half_sizes,
            centres + half_sizes,
        ]
        return (torch.cat(columns, 1),)


class _RotationGraph(nn.Module):
    def __init__(self, net: RotationNet) -> None:
        super().__init__()
        self.net = net


class RetrievalGraph(_RotationGraph):
    """Crops to the nearest views of their objects' codebooks, with the feature maps of both."""

    def forward(
        self,
        crops: Tensor,
        objects: Tensor,
        vectors: Tensor,
        codes: Tensor,
        basis: Tensor,
        mean: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        viewpoint, query = self.net(crops)
        similarity = (vectors.index_select(0, objects) @ viewpoint[:, :, None])[:, :, 0]
        views = similarity.float().topk(CANDIDATES).indices
        # All the objects' codes are read as one table, so that only the chosen rows are copied.
        rows = objects.long()[:, None] * codes.shape[1] + views
        chosen = functional.embedding(rows, codes.flatten(0, 1))
        templates = chosen @ basis.index_select(0, objects) + mean.index_select(0, objects)[:, None]
        return viewpoint.float(), views.int(), query, templates.unflatten(2, query.shape[1:])


class RegressionGraph(_RotationGraph):
    """The turn in the image plane from each candidate to its crop."""

    def forward(self, query: Tensor, templates: Tensor) -> tuple[Tensor]:
        cos_sin = self.net.in_plane(*_pairs(query, templates)).float()
        return (functional.normalize(cos_sin, dim=1).view(-1, CANDIDATES, 2),)


class VerificationGraph(_RotationGraph):
    """How well each candidate fits its crop, once it is turned."""

    def forward(self, query: Tensor, templates: Tensor, cos_sin: Tensor) -> tuple[Tensor]:
        scores = self.net.verifier(*_pairs(query, templates), cos_sin.flatten(0, 1))
        return (scores.float().view(-1, CANDIDATES),)


class TranslationGraph(nn.Module):
    """Crops to their dense maps and their translation codes."""

    def __init__(self, net: TranslationNet) -> None:
        super().__init__()
        self.net = net

    def forward(self, crops: Tensor, objects: Tensor) -> tuple[Tensor, Tensor]:
        geometry = self.net(crops, objects)
        return geometry.maps.float(), geometry.translation.float()


def _pairs(query: Tensor, templates: Tensor) -> tuple[Tensor, Tensor]:
    """Each crop's map beside each of its candidates', as two batches of one length."""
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
