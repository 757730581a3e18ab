"""The paper's pipeline at its own sizes, in eager FP32 PyTorch, behind our detector.

It is for timing and memory only: all weights but the detector's are random.
"""

import itertools

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import CANDIDATES
from fs6d_edge.export.reference import TorchBackend, load_network
from fs6d_edge.networks.in_plane import cell_centres
from fs6d_edge.networks.layers import conv_block, normalise
from fs6d_edge.runtime.cropping import aim_at_box, take_crop
from fs6d_edge.runtime.detection import LEAST_SCORE, detect, promising
from fs6d_edge.runtime.view import View
from fs6d_edge.training.loop.hardware import device

_VIEWS, _MAP_CHANNELS, _REGIONS = 4000, 128, 65
_ENCODER = (3, 16, 64, 64, 128, 128, 256, 256, 512)


class Baseline(nn.Module):
    """OVE6D's rotation branch and GDR-Net's translation branch, both on 128×128 crops."""

    vectors: Tensor
    maps: Tensor
    cells: Tensor

    def __init__(self, bundle: Bundle, camera: Camera) -> None:
        super().__init__()
        pairs = enumerate(itertools.pairwise(_ENCODER))
        self.encoder = nn.Sequential(*(conv_block(a, b, stride=1 + n % 2) for n, (a, b) in pairs))
        self.viewpoint = _head(512, 64)
        self.features = conv_block(512, _MAP_CHANNELS, 1)
        self.regression, self.verification = _head(_MAP_CHANNELS, 2), _head(2 * _MAP_CHANNELS, 1)
        self.resnet = timm.create_model("resnet34", num_classes=0, global_pool="")
        stages = [
            (nn.Upsample(scale_factor=2), conv_block(256, 256), conv_block(256, 256)) for _ in "abc"
        ]
        self.geometry = nn.Sequential(
            nn.ConvTranspose2d(512, 256, 3, 2, 1, 1), *itertools.chain(*stages),
            nn.Conv2d(256, 4 + _REGIONS, 1),
        )  # fmt: skip
        blocks = [
            (nn.Conv2d(n, 128, 3, 2, 1), nn.GroupNorm(32, 128), nn.ReLU())
            for n in (4 + _REGIONS, 128, 128)
        ]
        self.translation = nn.Sequential(
            *itertools.chain(*blocks), nn.Flatten(), nn.Linear(8192, 1024), nn.ReLU(),
            nn.Linear(1024, 256), nn.ReLU(), nn.Linear(256, 3),
        )  # fmt: skip
        self.to(device(), memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        objects = len(bundle.parts)
        self.vectors = torch.rand(objects, _VIEWS, 64, device=device())
        self.maps = torch.rand(objects, _VIEWS, _MAP_CHANNELS, 8, 8, device=device())
        self.cells, self._camera = cell_centres().to(device()), camera
        detector = load_network(bundle, "detector").to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._scale = bundle.detector_scale
        self._detector = TorchBackend({"detector": detector}, {})

    @torch.inference_mode()
    def estimate(self, rgb: Array) -> Array:
        """For each box: the view, the in-plane turn's cosine and sine, and the translation."""
        view = View(rgb, self._camera)
        boxes = promising(detect(self._detector, self._scale, view, LEAST_SCORE))
        if not boxes:
            return np.zeros((0, 6))
        crops = [take_crop(view, aim_at_box(self._camera, d.box)) for d in boxes]
        images = normalise(torch.from_numpy(np.stack(crops)).to(device()), torch.float32)
        objects = torch.tensor([d.index for d in boxes], device=device())
        t = self.translation(self.geometry(self.resnet(images)))
        return torch.cat([self._rotation(images, objects), t], 1).cpu().numpy()

    def _rotation(self, images: Tensor, objects: Tensor) -> Tensor:
        encoded = self.encoder(images)
        views = (
            (self.vectors[objects] @ self.viewpoint(encoded)[..., None])[..., 0]
            .topk(CANDIDATES)
            .indices
        )
        templates = self.maps[objects[:, None], views].flatten(0, 1)
        queries = self.features(encoded).repeat_interleave(CANDIDATES, 0)
        cos, sin = functional.normalize(self.regression(queries * templates)).T[..., None, None]
        x, y = self.cells.unbind(-1)
        grid = torch.stack([cos * x + sin * y, cos * y - sin * x], -1)
        turned = functional.grid_sample(templates, grid, align_corners=False)
        scores = self.verification(torch.cat([queries, turned], 1)).view(-1, CANDIDATES)
        rows = torch.stack([views, cos.view_as(views), sin.view_as(views)], -1)
        return rows[torch.arange(len(rows)), scores.argmax(1)]


def _head(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        conv_block(inputs, 128, stride=2),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(128, outputs),
    )
