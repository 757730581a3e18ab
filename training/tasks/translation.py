"""Training the translation branch, on renders or on renders and photographs."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.graphs import XYZ, XYZ_LOG_ERROR
from fs6d_edge.networks.translation import REGIONS, TranslationNet
from fs6d_edge.networks.viewpoint import ViewpointHead
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.synthesis.tracing.streams import Real, crop_batches
from fs6d_edge.training.loop.hardware import mixed_precision
from fs6d_edge.training.loop.train import Task
from fs6d_edge.training.losses.maps import laplace, silhouette_losses, visible_weights
from fs6d_edge.training.losses.viewpoint import ViewpointLoss
from fs6d_edge.training.tasks.samples import Batch, batches
from fs6d_edge.training.tasks.symmetries import symmetry_table


class TranslationTask(Task):
    """Given the rotation branch's viewpoint head, it trains that too, on the same encoder."""

    name = "translation"
    batch_size = 32
    rate = 2e-3
    symmetries: Tensor
    anchors: Tensor
    axis_weights: Tensor
    code_weights: Tensor

    def __init__(
        self,
        net: TranslationNet,
        stock: Stock,
        real: Real | None = None,
        viewpoint: ViewpointHead | None = None,
    ) -> None:
        super().__init__()
        self.net = net
        self._stock = stock
        self._real = real
        symmetries = symmetry_table([subject.part for subject in stock.subjects])
        anchors = np.stack([_farthest_points(s.mesh.vertices, REGIONS) for s in stock.subjects])
        self.register_buffer("symmetries", symmetries.flatten(1), False)
        self.register_buffer("anchors", torch.from_numpy(anchors), False)
        # An error along the ray moves no pixel, so it matters less.
        self.register_buffer("axis_weights", torch.tensor([[1.3], [1.3], [0.4]]), False)
        self.register_buffer("code_weights", torch.tensor([1.0, 1.0, 6.0]), False)
        self.viewpoint = viewpoint
        self.viewpoint_loss = ViewpointLoss(symmetries) if viewpoint else None

    def batches(self, size: int, seed: int) -> Iterator[Batch]:
        stream = partial(crop_batches, self._stock, real=self._real)
        return batches(stream, size, seed)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        objects, weight = batch["object"], visible_weights(batch)
        with mixed_precision():
            out = self.net(batch["image"], objects)
            vectors = self.viewpoint(out.encoded) if self.viewpoint else None
        maps = out.maps.float().flatten(2)
        xyz, present = maps[:, XYZ], (weight.sum(1) > 0).float()
        target = self._nearest_equivalent(
            batch["xyz"].flatten(1, 2).mT, xyz.detach(), weight, objects
        )
        error = (batch["R"] * self.axis_weights @ (xyz - target)).abs().mean(1)
        offset = (out.translation.float() - batch["translation"]).abs() * self.code_weights
        losses = {
            "xyz": 20 * (error * weight).sum(),
            "regions": 0.1 * self._region_loss(out.regions.float(), target, weight, objects),
            "translation": 3 * (offset.mean(1) * present).mean(),
        } | silhouette_losses(maps, batch)
        losses["spread"] += 0.1 * (laplace(error, maps[:, XYZ_LOG_ERROR]) * weight).sum()
        if self.viewpoint_loss and vectors is not None:
            shown = present > 0
            losses["viewpoint"] = 0.1 * self.viewpoint_loss(
                vectors[shown], batch["R"][shown], objects[shown]
            )
        return losses

    def _nearest_equivalent(
        self, target: Tensor, xyz: Tensor, seen: Tensor, objects: Tensor
    ) -> Tensor:
        """Of the labellings that the object's symmetries allow, the one nearest the prediction."""
        S, few = self.symmetries[objects].unflatten(1, (-1, 3, 4)), slice(None, None, 13)
        if S.shape[1] == 1:
            return target
        options = S[..., :3] @ target[:, None, :, few] + S[..., 3:]
        cost = ((options - xyz[:, None, :, few]).abs().sum(2) * seen[:, None, few]).sum(2)
        best = S[torch.arange(len(S), device=S.device), cost.argmin(1)]
        return best[..., :3] @ target + best[..., 3:]

    def _region_loss(self, logits: Tensor, xyz: Tensor, weight: Tensor, objects: Tensor) -> Tensor:
        side = logits.shape[-1]
        xyz, weight = (
            x.unflatten(-1, (2 * side, -1))[..., ::2, ::2].flatten(-2) for x in (xyz, weight)
        )
        anchors = self.anchors[objects]
        labels = (xyz.mT @ anchors.mT - anchors.square().sum(-1)[:, None] / 2).argmax(-1)
        return (
            4
            * (
                nn.functional.cross_entropy(logits.flatten(2), labels, reduction="none") * weight
            ).sum()
        )


def _farthest_points(points: Array, count: int) -> Array:
    chosen, distance = [], np.linalg.norm(points, axis=1)
    for _ in range(count):
        chosen.append(points[distance.argmax()])
        distance = np.minimum(distance, np.linalg.norm(points - chosen[-1], axis=1))
    return np.stack(chosen)
