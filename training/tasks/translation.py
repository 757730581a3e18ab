"""Training the translation branch, on renders or on renders and photographs."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import MAP_SIDE
from fs6d_edge.core.graphs import XYZ, XYZ_LOG_ERROR
from fs6d_edge.networks.translation import REGIONS, TranslationNet
from fs6d_edge.networks.viewpoint import ViewpointHead
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.synthesis.tracing.streams import Real, crop_batches
from fs6d_edge.training.loop.hardware import mixed_precision
from fs6d_edge.training.loop.task import Batch, Task
from fs6d_edge.training.losses.maps import (
    SPREAD_WEIGHT,
    laplace,
    silhouette_losses,
    visible_weights,
)
from fs6d_edge.training.losses.symmetries import Symmetries
from fs6d_edge.training.losses.viewpoint import ViewpointLoss
from fs6d_edge.training.tasks.samples import batches

_XYZ_WEIGHT = 20
_REGIONS_WEIGHT = 0.1
_TRANSLATION_WEIGHT = 3
_VIEWPOINT_WEIGHT = 0.1
# Of xyz's error along the crop's axes. An error along the ray moves no pixel, so it matters less.
_AXIS_WEIGHTS = (1.3, 1.3, 0.4)
# Of the translation code's errors: two across the crop, and the depth.
_CODE_WEIGHTS = (1.0, 1.0, 6.0)
# One pixel in so many is enough to choose between symmetries.
_SYMMETRY_STRIDE = 13
# The regions have one cell for so many of the maps' pixels, each way.
_REGION_STRIDE = 2


class TranslationTask(Task):
    """Given the rotation branch's viewpoint head, it trains that too, on the same encoder."""

    name = "translation"
    batch_size = 32
    rate = 2e-3
    anchors: Tensor  # (objects, REGIONS, 3): a point's region is that of its nearest anchor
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
        self.symmetries = Symmetries([subject.part for subject in stock.subjects])
        anchors = [_farthest_points(subject.mesh.vertices, REGIONS) for subject in stock.subjects]
        self.register_buffer("anchors", torch.from_numpy(np.stack(anchors)), persistent=False)
        self.register_buffer("axis_weights", torch.tensor(_AXIS_WEIGHTS)[:, None], persistent=False)
        self.register_buffer("code_weights", torch.tensor(_CODE_WEIGHTS), persistent=False)
        self.viewpoint = viewpoint
        self.viewpoint_loss = ViewpointLoss(self.symmetries) if viewpoint else None

    def batches(self, size: int, seed: int) -> Iterator[Batch]:
        stream = partial(crop_batches, self._stock, real=self._real)
        return batches(stream, size, seed)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        objects = batch["object"]
        weights = visible_weights(batch)
        is_shown = weights.sum(1) > 0
        with mixed_precision():
            geometry = self.net(batch["image"], objects)
            vectors = self.viewpoint(geometry.encoded) if self.viewpoint else None

        maps = geometry.maps.float().flatten(2)
        xyz = maps[:, XYZ]
        labelled_xyz = batch["xyz"].flatten(1, 2).mT
        target_xyz = self._nearest_equivalent(labelled_xyz, xyz.detach(), weights, objects)
        xyz_error = ((batch["R"] * self.axis_weights) @ (xyz - target_xyz)).abs().mean(1)
        xyz_spread = (laplace(xyz_error, maps[:, XYZ_LOG_ERROR]) * weights).sum()
        regions = self._region_loss(geometry.regions.float(), target_xyz, weights, objects)
        code_error = (geometry.translation.float() - batch["translation"]).abs() * self.code_weights

        losses = {
            "xyz": _XYZ_WEIGHT * (xyz_error * weights).sum(),
            "regions": _REGIONS_WEIGHT * regions,
            "translation": _TRANSLATION_WEIGHT * (code_error.mean(1) * is_shown).mean(),
            **silhouette_losses(maps, batch),
        }
        losses["spread"] += SPREAD_WEIGHT * xyz_spread
        if self.viewpoint_loss and vectors is not None:
            rotations = batch["R"][is_shown]
            viewpoint = self.viewpoint_loss(vectors[is_shown], rotations, objects[is_shown])
            losses["viewpoint"] = _VIEWPOINT_WEIGHT * viewpoint
        return losses

    def _nearest_equivalent(
        self, labelled: Tensor, predicted: Tensor, weights: Tensor, objects: Tensor
    ) -> Tensor:
        """Of the (b, 3, pixels) labellings that symmetry allows, the one nearest the prediction."""
        if self.symmetries.most == 1:
            return labelled
        rotations = self.symmetries.rotations_of(objects)
        translations = self.symmetries.translations_of(objects)
        few = slice(None, None, _SYMMETRY_STRIDE)
        equivalents = rotations @ labelled[:, None, :, few] + translations
        gaps = (equivalents - predicted[:, None, :, few]).abs().sum(2)
        best = (gaps * weights[:, None, few]).sum(2).argmin(1)
        crops = torch.arange(len(objects), device=objects.device)
        return rotations[crops, best] @ labelled + translations[crops, best]

    def _region_loss(self, logits: Tensor, xyz: Tensor, weights: Tensor, objects: Tensor) -> Tensor:
        points = _at_region_cells(xyz).mT
        anchors = self.anchors[objects]
        # The squared distance, halved and negated, less a term that is the same for every anchor.
        nearness = points @ anchors.mT - anchors.square().sum(-1)[:, None] / 2
        entropy = functional.cross_entropy(logits.flatten(2), nearness.argmax(-1), reduction="none")
        return _REGION_STRIDE**2 * (entropy * _at_region_cells(weights)).sum()


def _at_region_cells(pixels: Tensor) -> Tensor:
    """From the maps' pixels, flat along the last axis, one for each of the regions' cells."""
    square = pixels.unflatten(-1, (MAP_SIDE, MAP_SIDE))
    return square[..., ::_REGION_STRIDE, ::_REGION_STRIDE].flatten(-2)


def _farthest_points(points: Array, count: int) -> Array:
    """Each in turn is the furthest from the origin and from those already chosen."""
    chosen = []
    distances = np.linalg.norm(points, axis=1)
    for _ in range(count):
        farthest = points[distances.argmax()]
        chosen.append(farthest)
        distances = np.minimum(distances, np.linalg.norm(points - farthest, axis=1))
    return np.stack(chosen)
