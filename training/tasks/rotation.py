"""Training the rotation branch's heads, on renders alone.

The encoder comes from the translation branch before it has seen any photograph, and stays fixed.
Templates are then encoded once, and each query can be used several times.
"""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

import torch
from torch import Tensor

from fs6d_edge.networks.rotation import RotationNet
from fs6d_edge.synthesis.templates import render_templates
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.synthesis.tracing.streams import crop_batches
from fs6d_edge.training.loop.hardware import device, mixed_precision
from fs6d_edge.training.loop.task import Batch, Task
from fs6d_edge.training.losses.matching import matching_losses
from fs6d_edge.training.losses.viewpoint import ViewpointLoss
from fs6d_edge.training.tasks.samples import batches

_VIEWPOINT_WEIGHT = 0.5
# So many encoded queries are remembered, and each step uses so many old batches of them again.
_REMEMBERED_QUERIES = 8192
_REPLAYS = 2
# The encoder is fixed, and cannot learn a tile by heart.
_TILE_USES = 16.0
# Each query meets templates about this far from its view, as retrieval's candidates will be.
_CANDIDATE_ANGLES_RAD = (0.04, 0.11, 0.3)
# The viewpoint head must know templates too, and is shown one for so many queries.
_QUERIES_A_TEMPLATE = 3
# The row of a rotation that is the line of sight, in the object's frame.
_SIGHT = 2


class _Queries(NamedTuple):
    """Encoded crops, with a row for each."""

    encoded: Tensor
    rotations: Tensor
    objects: Tensor


class _Templates(NamedTuple):
    """Encoded templates: several for each object, or for each query."""

    encoded: Tensor  # (n, templates, 128, 8, 8)
    rotations: Tensor  # (n, templates, 3, 3)


class RotationTask(Task):
    """Trains the heads for retrieval, regression and verification."""

    name = "rotation"
    batch_size = 24
    rate = 2e-3

    def __init__(
        self, net: RotationNet, viewpoint_loss: ViewpointLoss, stock: Stock, views: int
    ) -> None:
        """`views` is the number of templates of each object."""
        super().__init__()
        self.net = net
        self.viewpoint_loss = viewpoint_loss
        self._stock = stock
        self._views = views
        self._remembered: list[_Queries] = []
        net.encoder.requires_grad_(False)

    def batches(self, size: int, seed: int) -> Iterator[Batch]:
        stream = partial(crop_batches, self._stock, uses=_TILE_USES)
        for batch in batches(stream, size, seed):
            is_shown = batch["visible"].amax((1, 2)) > 0.5
            yield {name: batch[name][is_shown] for name in ("image", "object", "R")}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        queries = self._with_replays(batch)
        candidates = self._candidates(queries)
        viewpoint = self._viewpoint_term(queries, candidates)
        return {
            "viewpoint": _VIEWPOINT_WEIGHT * viewpoint,
            **self._matching_terms(queries, candidates),
        }

    def _viewpoint_term(self, queries: _Queries, candidates: _Templates) -> Tensor:
        """On the queries, and on the nearest candidate of the first few."""
        few = len(queries.objects) // _QUERIES_A_TEMPLATE
        encoded = torch.cat([queries.encoded, candidates.encoded[:few, 0]])
        rotations = torch.cat([queries.rotations, candidates.rotations[:few, 0]])
        objects = torch.cat([queries.objects, queries.objects[:few]])
        with mixed_precision():
            vectors = self.net.viewpoint(encoded)
        return self.viewpoint_loss(vectors, rotations, objects)

    def _matching_terms(self, queries: _Queries, candidates: _Templates) -> dict[str, Tensor]:
        # In one batch, so that batch normalisation treats both kinds alike.
        encoded = torch.cat([queries.encoded, candidates.encoded.flatten(0, 1)])
        with mixed_precision():
            maps = self.net.feature_map(encoded).float()
        turns = self.viewpoint_loss.symmetries.rotations_of(queries.objects)
        look_alikes = queries.rotations[:, None] @ turns
        relative = look_alikes[:, None] @ candidates.rotations[:, :, None].mT
        count = len(queries.objects)
        return matching_losses(self.net, maps[:count], maps[count:], relative)

    def _candidates(self, queries: _Queries) -> _Templates:
        """For each query, the template that lies about each of the angles away from it."""
        sights = queries.rotations[:, None, _SIGHT]
        angles = sights.new_tensor(_CANDIDATE_ANGLES_RAD)[:, None]
        aims = sights + angles * torch.randn(len(sights), len(angles), 3, device=sights.device)
        encoded, rotations = self._templates
        views = (aims @ rotations[queries.objects, :, _SIGHT].mT).argmax(-1)
        objects = queries.objects[:, None]
        return _Templates(encoded[objects, views], rotations[objects, views])

    @cached_property
    def _templates(self) -> _Templates:
        """All of each object's, encoded at the first step, when the encoder is on its device."""
        encoded = []
        rotations = []
        for subject in self._stock.subjects:
            for crops, crop_rotations in render_templates(subject.mesh, self._views):
                encoded.append(self._encode(torch.from_numpy(crops).to(device())))
                rotations.append(torch.from_numpy(crop_rotations).float().to(device()))
        by_object = (-1, self._views)
        return _Templates(
            torch.cat(encoded).unflatten(0, by_object),
            torch.cat(rotations).unflatten(0, by_object),
        )

    def _with_replays(self, batch: Batch) -> _Queries:
        fresh = _Queries(self._encode(batch["image"]), batch["R"], batch["object"])
        oldest_kept = -_REMEMBERED_QUERIES // len(fresh.objects)
        self._remembered = [*self._remembered[oldest_kept:], fresh]
        replayed = torch.randint(len(self._remembered), (_REPLAYS,))
        used = [fresh] + [self._remembered[index] for index in replayed]
        return _Queries(
            torch.cat([queries.encoded for queries in used]),
            torch.cat([queries.rotations for queries in used]),
            torch.cat([queries.objects for queries in used]),
        )

    def _encode(self, crops: Tensor) -> Tensor:
        self.net.encoder.eval()
        with torch.no_grad(), mixed_precision():
            return self.net.encode(crops)
