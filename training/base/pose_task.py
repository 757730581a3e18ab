"""Teaching both pose branches what holds for any object.

An object's xyz map takes tens of thousands of samples to learn, so hundreds of shapes cannot each
have their own. Crops of one shape are matched with each other instead: the same surface point, or
the same viewpoint, must get the same descriptor under any turn, light and clutter.
"""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fs6d_edge.core.geometry import look_along, roll
from fs6d_edge.networks.rotation import RotationNet
from fs6d_edge.networks.translation import TranslationNet
from fs6d_edge.synthesis.bank import render_view
from fs6d_edge.synthesis.crops import staged_crop
from fs6d_edge.synthesis.rasteriser import Rasteriser
from fs6d_edge.synthesis.templates import template_crop
from fs6d_edge.synthesis.world import World
from fs6d_edge.training.hardware import mixed_precision
from fs6d_edge.training.loop import Task
from fs6d_edge.training.map_losses import silhouette_losses, visible_weights
from fs6d_edge.training.matching_losses import matching_losses
from fs6d_edge.training.samples import Batch, Sample, crop_sample

_PAIRS, _POINTS = 4, 160
# Without easy samples, plainly lit and little turned, the matching losses stay at chance.
_TEMPLATE_SHARE = 0.3
_TURNS_RAD = (0.15, 0.4, 0.8, 1.5, 4.0)


class AnyShapeTask(Task):
    """A sample is four pairs of crops of one shape. A pair is seen from nearly one direction."""

    name, batch_size, rate = "pose", 3, 2e-3

    def __init__(self, net: TranslationNet, rotation: RotationNet, world: World) -> None:
        super().__init__()
        rotation.encoder = net.encoder
        self.net, self.rotation, self._world = net, rotation, world
        # Its inputs are in the object's own frame, so it is left to onboarding.
        net.regressor.requires_grad_(False)
        # A trunk trained on these shapes learns a printed object half as fast as ImageNet's.
        net.encoder.trunk.requires_grad_(False)
        self._rasterisers = [Rasteriser(subject.mesh) for subject in world.subjects]

    def sample(self, rng: np.random.Generator) -> Sample:
        index, crops = int(rng.integers(len(self._rasterisers))), []
        rasteriser, distances = self._rasterisers[index], self._world.subjects[index].distances
        around = np.linalg.qr(rng.normal(size=(3, 3)))[0]
        around *= np.linalg.det(around)
        turn = rng.choice(_TURNS_RAD)
        for _ in range(_PAIRS):
            pair = look_along(rng.normal([0, 0, 1], [0.8, 0.8, 0])) @ around
            for _ in range(2):
                R = look_along(rng.normal([0, 0, 1], [0.08, 0.08, 0])) @ pair
                angle = rng.normal(0, turn)
                if rng.random() < _TEMPLATE_SHARE:
                    crops.append(template_crop(rasteriser, index, roll(angle) @ R))
                else:
                    view = render_view(rasteriser, R, np.exp(rng.uniform(*np.log(distances))))
                    crops.append(staged_crop(self._world, rng, index, view, angle))
        samples = [crop_sample(crop) for crop in crops]
        return {key: np.stack([sample[key] for sample in samples]) for key in samples[0]}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        R = batch["R"]
        batch = {key: value.flatten(0, 1) for key, value in batch.items()}
        with mixed_precision():
            out = self.net(batch["image"], torch.zeros_like(batch["object"]))
            vectors = self.rotation.viewpoint(out.encoded).float().unflatten(0, R.shape[:2])
            features = self.rotation.feature_map(out.encoded).float().unflatten(0, R.shape[:2])
        maps, weight = out.maps.float().flatten(2), visible_weights(batch)
        depth = (batch["xyz"].flatten(1, 2) @ batch["R"][:, 2, :, None])[..., 0]
        relief = maps[:, 2] - depth
        relief = relief - (relief * weight).sum(1, keepdim=True) * len(weight)
        # Each pair's first crop meets its partner and the next pair's.
        partners = 1 + 2 * ((torch.arange(_PAIRS)[:, None] + torch.arange(2)) % _PAIRS)
        relative = (R[:, ::2, None] @ R[:, partners].mT).flatten(0, 1)[:, :, None]
        matching = matching_losses(
            self.rotation, features[:, ::2].flatten(0, 1), features[:, partners].flatten(0, 2),
            relative,
        )  # fmt: skip
        apart = 2 - 2 * R[:, :, 2] @ R[:, :, 2].mT
        return (
            {
                "points": 0.6 * _point_loss(out.regions.float(), batch),
                "viewpoint": 0.3 * _contrast(vectors, apart, math.radians(10), per_crop=1),
                "relief": 8 * (relief.abs() * weight).sum(),
            }
            | {name: 0.3 * loss for name, loss in matching.items()}
            | silhouette_losses(maps, batch)
        )


def _point_loss(descriptors: Tensor, batch: Batch) -> Tensor:
    """Within each pair."""
    xyz = functional.avg_pool2d(batch["xyz"].movedim(-1, 1), 2).flatten(2)
    visible = functional.avg_pool2d(batch["visible"], 2).flatten(1)
    chosen = (visible + 0.1 * torch.rand_like(visible)).topk(_POINTS).indices[:, None]
    xyz, descriptors = (
        values.take_along_dim(chosen, 2).mT.reshape(-1, 2 * _POINTS, values.shape[1])
        for values in (xyz, descriptors.flatten(2))
    )
    descriptors = functional.normalize(descriptors, dim=-1)
    return _contrast(descriptors, torch.cdist(xyz, xyz).square(), 0.05, _POINTS)


def _contrast(descriptors: Tensor, apart: Tensor, width: float, per_crop: int) -> Tensor:
    """(groups, n, c) unit vectors must find those of other crops that are within `width`.

    `apart` is (groups, n, n) squared distances.
    """
    crop = torch.arange(apart.shape[1], device=apart.device) // per_crop
    barred = (crop[:, None] == crop) * -1e4
    nearness = apart / (-2 * width**2) + barred
    guess = (descriptors @ descriptors.mT * 10 + barred).log_softmax(-1)
    target = nearness.clamp_min(-60).softmax(-1) * (barred == 0)
    matched = (nearness.amax(-1) > -2).float()
    return -((target * guess).sum(-1) * matched).sum() / matched.sum().clamp_min(1)
