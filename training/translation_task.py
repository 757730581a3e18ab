"""Training the translation branch, on renders or on renders and photographs."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import OUTLINE_REACH_PX
from fs6d_edge.networks.translation import REGIONS, TranslationNet
from fs6d_edge.networks.viewpoint import ViewpointHead
from fs6d_edge.synthesis.crops import Photo, photo_crop, rendered_crop
from fs6d_edge.synthesis.world import World
from fs6d_edge.training.hardware import mixed_precision
from fs6d_edge.training.loop import Task
from fs6d_edge.training.samples import Batch, Sample, crop_sample
from fs6d_edge.training.symmetries import symmetry_table
from fs6d_edge.training.viewpoint_loss import ViewpointLoss

_EMPTY_SHARE = 0.04


class TranslationTask(Task):
    """Given the rotation branch's viewpoint head, it trains that too, on the same encoder."""

    name, batch_size, rate = "translation", 24, 2e-3
    symmetries: Tensor
    anchors: Tensor
    axis_weights: Tensor
    code_weights: Tensor

    def __init__(
        self,
        net: TranslationNet,
        world: World,
        photos: list[Photo],
        viewpoint: ViewpointHead | None = None,
    ) -> None:
        super().__init__()
        self.net, self._world, self._photos = net, world, photos
        symmetries = symmetry_table([subject.part for subject in world.subjects])
        anchors = np.stack([_farthest_points(s.mesh.vertices, REGIONS) for s in world.subjects])
        self.register_buffer("symmetries", symmetries.flatten(1), False)
        self.register_buffer("anchors", torch.from_numpy(anchors), False)
        # An error along the ray moves no pixel, so it matters less.
        self.register_buffer("axis_weights", torch.tensor([[1.3], [1.3], [0.4]]), False)
        self.register_buffer("code_weights", torch.tensor([1.0, 1.0, 6.0]), False)
        self.viewpoint = viewpoint
        self.viewpoint_loss = ViewpointLoss(symmetries) if viewpoint else None
        # A handful of photographs would be learnt by heart if they filled the batch.
        self._real_share = 0.65 * len(photos) / (len(photos) + 40 * len(world.subjects))
        if photos:
            self.rate = 1e-3

    def sample(self, rng: np.random.Generator) -> Sample:
        if rng.random() < self._real_share:
            return crop_sample(
                photo_crop(self._world, rng, self._photos[rng.integers(len(self._photos))])
            )
        index = self._world.draw(rng)
        return crop_sample(rendered_crop(self._world, rng, index, rng.random() > _EMPTY_SHARE))

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        objects, visible = batch["object"], batch["visible"].flatten(1)
        with mixed_precision():
            out = self.net(batch["image"], objects)
            vectors = self.viewpoint(out.encoded) if self.viewpoint else None
        xyz, xyz_scale, mask, outline, outline_scale = (
            out.maps.float().flatten(2).split([3, 1, 1, 1, 1], 1)
        )
        seen = (visible > 0.5).float()
        present = (seen.sum(1) > 0).float()
        weight = seen / seen.sum(1, keepdim=True).clamp_min(50) / len(seen)
        target = self._nearest_equivalent(
            batch["xyz"].flatten(1, 2).mT, xyz.detach(), seen, objects
        )
        error = (batch["R"] * self.axis_weights @ (xyz - target)).abs().mean(1)
        offset = (out.translation.float() - batch["translation"]).abs() * self.code_weights
        losses = {
            "xyz": 20 * (error * weight).sum(),
            "mask": 2 * functional.binary_cross_entropy_with_logits(mask[:, 0], visible),
            "regions": 0.1 * self._region_loss(out.regions.float(), target, weight, objects),
            "translation": 3 * (offset.mean(1) * present).mean(),
        }
        losses["outline"], outline_spread = _outline_losses(
            outline[:, 0], outline_scale[:, 0], batch["outline"].flatten(1)
        )
        losses["spread"] = 0.1 * (
            (_laplace(error, xyz_scale[:, 0]) * weight).sum() + outline_spread
        )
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


def _outline_losses(outline: Tensor, log_scale: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """The refiner reads this map only near the edge, so that is where the weight is."""
    error, near = (outline - target).abs(), (1 - target.abs() / OUTLINE_REACH_PX).square()
    # Without a false edge in the weights, the map could be confidently wrong far from the true one.
    believed = torch.maximum(near, (1 - outline.detach().abs() / 2).clamp_min(0))
    loss = (error * near).sum() / near.sum().clamp_min(1) + 0.3 * error.mean()
    return 0.6 * loss, (_laplace(error, log_scale) * believed).sum() / believed.sum().clamp_min(1)


def _laplace(error: Tensor, log_scale: Tensor) -> Tensor:
    """Teaches the scale, and leaves the prediction itself to its own loss."""
    return error.detach() * (-log_scale).exp() + log_scale


def _farthest_points(points: Array, count: int) -> Array:
    chosen, distance = [], np.linalg.norm(points, axis=1)
    for _ in range(count):
        chosen.append(points[distance.argmax()])
        distance = np.minimum(distance, np.linalg.norm(points - chosen[-1], axis=1))
    return np.stack(chosen)
