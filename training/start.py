"""What onboarding starts from: the base weights, an earlier bundle, or ImageNet."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

import torch
from torch import Tensor, nn

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError, TrainingError, brief
from fs6d_edge.export.reference import load_network
from fs6d_edge.networks.detector import Detector
from fs6d_edge.networks.rotation import RotationNet
from fs6d_edge.networks.translation import TranslationNet
from fs6d_edge.networks.trunk import IMAGENET_WEIGHTS
from fs6d_edge.training.weight_files import read_weights

BASE_WEIGHTS = Path(__file__).parent / "base"
Net = TypeVar("Net", bound=nn.Module)


@dataclass(frozen=True)
class Start:
    """The networks before training, and the share of the full learning rate that suits them."""

    translation: TranslationNet
    rotation: RotationNet
    detector: Detector
    pace: float = 1.0

    @classmethod
    def from_base(cls, objects: int) -> "Start":
        translation, heads, detector = (
            read_weights(BASE_WEIGHTS / f"{name}.safetensors")[0]
            for name in ("translation", "rotation", "detector")
        )
        encoder = {key: value for key, value in translation.items() if key.startswith("encoder.")}
        return cls(
            _grown(translation, TranslationNet(objects)),
            _grown(heads | encoder, RotationNet()),
            _grown(detector, Detector(objects)),
        )

    @classmethod
    def from_bundle(cls, bundle: Bundle, objects: int) -> "Start":
        """With room for more objects after the bundle's own."""
        if any(record.get("real_frames") for record in bundle.notes["training"]):
            raise InputError(
                f"{bundle.source} was fine-tuned, and training on renders would undo that. "
                "Add to the bundle that it came from, then fine-tune again."
            )
        return cls(
            _grown(load_network(bundle, "translation").state_dict(), TranslationNet(objects)),
            cast(RotationNet, load_network(bundle, "rotation")),
            _grown(load_network(bundle, "detector").state_dict(), Detector(objects)),
            pace=0.5,
        )

    @classmethod
    def from_imagenet(cls, objects: int) -> "Start":
        try:
            return cls(TranslationNet(objects, True), RotationNet(), Detector(objects, True))
        except Exception as error:  # the hub's client raises its HTTP library's exceptions
            raise TrainingError(
                f"Cannot get the ImageNet weights timm/{IMAGENET_WEIGHTS} ({brief(error)}). "
                "Connect to huggingface.co once; they are then cached."
            ) from error


def _grown(state: Mapping[str, Tensor], net: Net) -> Net:
    """Each object's own weights are rows of the first axis. New objects copy the old in turn."""
    weights = net.state_dict()
    for name, old in state.items():
        new = weights[name].view(-1)
        new.copy_(old.flatten()[torch.arange(len(new)) % old.numel()])
    return net
