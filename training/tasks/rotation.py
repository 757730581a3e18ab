"""Training the rotation branch's heads, on renders alone.

The encoder comes from the translation branch before it has seen any photograph, and stays fixed.
Templates are then encoded once, and each query can be used several times.
"""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from fs6d_edge.networks.rotation import RotationNet
from fs6d_edge.synthesis.templates import render_templates
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.synthesis.tracing.streams import crop_batches
from fs6d_edge.training.loop.hardware import device, mixed_precision
from fs6d_edge.training.loop.train import Task
from fs6d_edge.training.losses.matching import matching_losses
from fs6d_edge.training.losses.viewpoint import ViewpointLoss
from fs6d_edge.training.tasks.samples import Batch, batches
from fs6d_edge.training.tasks.symmetries import symmetry_table

_MEMORY = 8192
_REPLAYS = 2
# The encoder is fixed, and cannot learn a tile by heart.
_TILE_USES = 16.0
# Each query meets templates about this far from its view, as retrieval's candidates will be.
_CANDIDATE_ANGLES = (0.04, 0.11, 0.3)


class RotationTask(Task):
    name = "rotation"
    batch_size = 24
    rate = 2e-3
    symmetries: Tensor

    def __init__(
        self, net: RotationNet, viewpoint_loss: ViewpointLoss, stock: Stock, views: int
    ) -> None:
        """`views` is the number of templates of each object."""
        super().__init__()
        self.net = net
        self.viewpoint_loss = viewpoint_loss
        self._stock = stock
        self._views = views
        net.encoder.requires_grad_(False)
        symmetries = symmetry_table([subject.part for subject in stock.subjects])
        self.register_buffer("symmetries", symmetries[..., :3].flatten(1, 2), False)
        self._templates: tuple[Tensor, Tensor] | None = None
        self._memory: list[Batch] = []

    def batches(self, size: int, seed: int) -> Iterator[Batch]:
        stream = partial(crop_batches, self._stock, uses=_TILE_USES)
        for batch in batches(stream, size, seed):
            shown = batch["visible"].amax((1, 2)) > 0.5
            yield {name: batch[name][shown] for name in ("image", "object", "R")}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        encoded, R, objects = self._with_replays(batch)
        all_encoded, all_R = self._templates = self._templates or self._encode_templates()
        count, kinds = len(R), len(_CANDIDATE_ANGLES)
        spread = R.new_tensor(_CANDIDATE_ANGLES)[:, None]
        aims = R[:, None, 2] + spread * torch.randn(count, kinds, 3, device=R.device)
        picked = objects[:, None], (aims @ all_R[objects, :, 2].mT).argmax(-1)
        templates, R_view, few = all_encoded[picked].flatten(0, 1), all_R[picked], count // 3
        with mixed_precision():
            vectors = self.net.viewpoint(torch.cat([encoded, templates[::kinds][:few]]))
            maps = self.net.feature_map(torch.cat([encoded, templates])).float()
        S = self.symmetries[objects].unflatten(1, (-1, 3))
        relative = (R[:, None] @ S)[:, None] @ R_view[:, :, None].mT
        viewpoint = self.viewpoint_loss(
            vectors, torch.cat([R, R_view[:few, 0]]), torch.cat([objects, objects[:few]])
        )
        losses = matching_losses(self.net, maps[:count], maps[count:], relative)
        return {"viewpoint": 0.5 * viewpoint} | losses

    def _encode(self, crops: Tensor) -> Tensor:
        self.net.encoder.eval()
        with torch.no_grad(), mixed_precision():
            return self.net.encode(crops)

    def _encode_templates(self) -> tuple[Tensor, Tensor]:
        """(objects, views, ...) encodings and rotations."""
        count = self._views
        encoded, rotations = [], []
        for subject in self._stock.subjects:
            for images, R in render_templates(subject.mesh, count):
                encoded.append(self._encode(torch.from_numpy(images).to(device())))
                rotations.append(torch.from_numpy(R).float().to(device()))
        return torch.cat(encoded).unflatten(0, (-1, count)), torch.cat(rotations).unflatten(
            0, (-1, count)
        )

    def _with_replays(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        fresh = {**batch, "image": self._encode(batch["image"])}
        self._memory = [*self._memory[-_MEMORY // len(batch["R"]) :], fresh]
        used = [fresh, *(self._memory[i] for i in torch.randint(len(self._memory), (_REPLAYS,)))]
        encoded, R, objects = (
            torch.cat([b[key] for b in used]) for key in ("image", "R", "object")
        )
        return encoded, R, objects
