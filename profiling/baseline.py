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
from fs6d_edge.export.stored_networks import load_network
from fs6d_edge.export.torch_backend import TorchBackend
from fs6d_edge.networks.in_plane import cell_centres
from fs6d_edge.networks.layers import conv_block, normalise
from fs6d_edge.runtime.cropping import aim_at_box, take_crop
from fs6d_edge.runtime.detection import LEAST_SCORE, detect, promising
from fs6d_edge.runtime.view import View
from fs6d_edge.training.loop.hardware import device

# OVE6D's sizes. Every second layer of its encoder halves the crop, down to the side of a map.
_ENCODER_CHANNELS = (3, 16, 64, 64, 128, 128, 256, 256, 512)
_VIEWS = 4000
_VECTOR_LENGTH = 64
_MAP_CHANNELS = 128
_MAP_SIDE = 8
_HEAD_CHANNELS = 128
# GDR-Net's sizes. Its dense geometry is xyz, a mask and 65 regions.
_RESNET_CHANNELS = 512
_DECODER_CHANNELS = 256
_GEOMETRY_CHANNELS = 3 + 1 + 65
_REGRESSOR_CHANNELS = 128
_REGRESSOR_GROUPS = 32
# Its decoder doubles the side so many times after the first, and its regressor halves it as often.
_DOUBLINGS = 3
# A view, the in-plane turn's cosine and sine, and a translation.
_ANSWER_LENGTH = 1 + 2 + 3


class Baseline:
    """OVE6D's rotation branch and GDR-Net's translation branch, both on 128×128 crops."""

    def __init__(self, bundle: Bundle, camera: Camera) -> None:
        self._camera = camera
        self._detector_scale = bundle.detector_scale
        self._detector = TorchBackend({"detector": _ready(load_network(bundle, "detector"))}, {})
        self._rotation = _ready(_RotationBranch(len(bundle.parts)))
        self._translation = _ready(_translation_branch())

    @torch.inference_mode()
    def estimate(self, rgb: Array) -> Array:
        """For each box: the view, the in-plane turn's cosine and sine, and the translation."""
        view = View(rgb, self._camera)
        detections = promising(detect(self._detector, self._detector_scale, view, LEAST_SCORE))
        if not detections:
            return np.zeros((0, _ANSWER_LENGTH))
        crops = [take_crop(view, aim_at_box(self._camera, one.box)) for one in detections]
        images = normalise(torch.from_numpy(np.stack(crops)).to(device()), torch.float32)
        objects = torch.tensor([one.index for one in detections], device=device())
        translations = self._translation(images)
        rotations = self._rotation(images, objects)
        return torch.cat([rotations, translations], 1).cpu().numpy()


class _RotationBranch(nn.Module):
    """Retrieval from an uncompressed codebook, then each candidate's turn and its verification."""

    def __init__(self, objects: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential()
        for layer, (inputs, outputs) in enumerate(itertools.pairwise(_ENCODER_CHANNELS)):
            self.encoder.append(conv_block(inputs, outputs, stride=2 if layer % 2 else 1))
        self.viewpoint = _head(_ENCODER_CHANNELS[-1], _VECTOR_LENGTH)
        self.features = conv_block(_ENCODER_CHANNELS[-1], _MAP_CHANNELS, kernel=1)
        self.regression = _head(_MAP_CHANNELS, outputs=2)
        self.verification = _head(2 * _MAP_CHANNELS, outputs=1)
        # These are not buffers, which would be copied into the convolutions' memory layout.
        map_shape = (_MAP_CHANNELS, _MAP_SIDE, _MAP_SIDE)
        self.vectors = torch.rand(objects, _VIEWS, _VECTOR_LENGTH, device=device())
        self.maps = torch.rand(objects, _VIEWS, *map_shape, device=device())
        self.cells = cell_centres().to(device())

    def forward(self, images: Tensor, objects: Tensor) -> Tensor:
        encoded = self.encoder(images)
        similarity = (self.vectors[objects] @ self.viewpoint(encoded)[..., None])[..., 0]
        views = similarity.topk(CANDIDATES).indices
        templates = self.maps[objects[:, None], views].flatten(0, 1)
        queries = self.features(encoded).repeat_interleave(CANDIDATES, 0)
        cos, sin = functional.normalize(self.regression(queries * templates)).T[..., None, None]
        x, y = self.cells.unbind(-1)
        grid = torch.stack([cos * x + sin * y, cos * y - sin * x], -1)
        turned = functional.grid_sample(templates, grid, align_corners=False)
        scores = self.verification(torch.cat([queries, turned], 1)).view(-1, CANDIDATES)
        candidates = torch.stack([views, cos.view_as(views), sin.view_as(views)], -1)
        return candidates[torch.arange(len(candidates)), scores.argmax(1)]


def _head(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        conv_block(inputs, _HEAD_CHANNELS, stride=2),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(_HEAD_CHANNELS, outputs),
    )


def _translation_branch() -> nn.Sequential:
    resnet = timm.create_model("resnet34", num_classes=0, global_pool="")
    return nn.Sequential(resnet, _geometry_decoder(), _translation_regressor())


def _geometry_decoder() -> nn.Sequential:
    first = nn.ConvTranspose2d(
        _RESNET_CHANNELS, _DECODER_CHANNELS, kernel_size=3, stride=2, padding=1, output_padding=1
    )
    layers = nn.Sequential(first)
    for _ in range(_DOUBLINGS):
        layers.append(nn.Upsample(scale_factor=2))
        layers.append(conv_block(_DECODER_CHANNELS, _DECODER_CHANNELS))
        layers.append(conv_block(_DECODER_CHANNELS, _DECODER_CHANNELS))
    layers.append(nn.Conv2d(_DECODER_CHANNELS, _GEOMETRY_CHANNELS, kernel_size=1))
    return layers


def _translation_regressor() -> nn.Sequential:
    layers = []
    inputs = _GEOMETRY_CHANNELS
    for _ in range(_DOUBLINGS):
        conv = nn.Conv2d(inputs, _REGRESSOR_CHANNELS, kernel_size=3, stride=2, padding=1)
        layers += [conv, nn.GroupNorm(_REGRESSOR_GROUPS, _REGRESSOR_CHANNELS), nn.ReLU()]
        inputs = _REGRESSOR_CHANNELS
    return nn.Sequential(
        *layers,
        nn.Flatten(),
        nn.Linear(_REGRESSOR_CHANNELS * _MAP_SIDE**2, 1024),
        nn.ReLU(),
        nn.Linear(1024, 256),
        nn.ReLU(),
        nn.Linear(256, 3),
    )


def _ready(network: nn.Module) -> nn.Module:
    """On the fastest device, in the layout that its convolutions are fastest in."""
    return network.to(device(), memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
