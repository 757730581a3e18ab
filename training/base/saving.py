"""From the networks that were trained on shapes to weights that suit a new object."""

import itertools
from pathlib import Path
from typing import Any

import torch
from torch import nn

from fs6d_edge.networks.detector import Detector
from fs6d_edge.networks.rotation import RotationNet
from fs6d_edge.networks.translation import TranslationNet
from fs6d_edge.training.start import Start
from fs6d_edge.training.weight_files import write_weights

# Rows of the translation branch's last layer that hold the mask, the outline and its error.
_SILHOUETTE_ROWS = slice(16, 28)


def save_pose_networks(
    folder: Path, translation: TranslationNet, rotation: RotationNet, record: dict[str, Any]
) -> None:
    """The encoder is stored once. What depends on an object's own frame starts at random."""
    fresh = Start.from_imagenet(1)
    _restore_norms(rotation, fresh.rotation)
    _restore_norms(translation, fresh.translation)
    heads = {k: v for k, v in rotation.state_dict().items() if not k.startswith("encoder.")}
    write_weights(folder / "rotation.safetensors", heads, record)
    state = {k: v for k, v in translation.state_dict().items() if not k.startswith("regressor.")}
    for name, rows in fresh.translation.state_dict().items():
        if name.startswith("head_"):
            rows[:, _SILHOUETTE_ROWS] = state[name][:, _SILHOUETTE_ROWS]
            state[name] = rows
    write_weights(folder / "translation.safetensors", state, record)


def save_detector(folder: Path, detector: Detector, record: dict[str, Any]) -> None:
    """Only the class of any solid is kept."""
    _restore_norms(detector, Start.from_imagenet(1).detector)
    state = detector.state_dict()
    for layer, rows in (("centres", 1), ("boxes", 4)):
        state |= {key: state[key][:rows] for key in (f"{layer}.weight", f"{layer}.bias")}
    write_weights(folder / "detector.safetensors", state, record)


@torch.no_grad()
def _restore_norms(net: nn.Module, fresh: nn.Module) -> None:
    """Training grows the kernels, and a larger kernel turns less at each later step.

    BatchNorm's statistics are scaled with each, so the outputs do not change.
    """
    for (name, conv), (_, norm) in itertools.pairwise(net.named_modules()):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            assert norm.running_mean is not None and norm.running_var is not None
            scale = fresh.get_parameter(f"{name}.weight").norm() / conv.weight.norm()
            conv.weight.mul_(scale)
            norm.running_mean.mul_(scale)
            norm.running_var.mul_(scale**2)
