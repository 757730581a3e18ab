"""What onboarding starts from: the base weights, an earlier bundle, or ImageNet."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar, cast

import torch
from torch import Tensor, nn

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError, TrainingError, brief
from fs6d_edge.export.stored_networks import load_network, size_of
from fs6d_edge.networks.detector import Detector, build_detector
from fs6d_edge.networks.rotation import RotationNet
from fs6d_edge.networks.sizes import SIZES, Size
from fs6d_edge.networks.translation import TranslationNet
from fs6d_edge.training.preparing.weight_files import read_network

BASE_WEIGHTS = Path(__file__).parents[1] / "base"
BASE_SIZE = "small"
Net = TypeVar("Net", bound=nn.Module)


@dataclass(frozen=True)
class InitialNetworks:
    """The networks before training, and the samples that each has had of these objects."""

    translation: TranslationNet
    rotation: RotationNet
    detector: Detector
    samples: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def from_base(cls, objects: int) -> "InitialNetworks":
        """The small size, from the weights in the package."""
        size = SIZES[BASE_SIZE]
        translation = read_network(BASE_WEIGHTS, "translation").state
        rotation = read_network(BASE_WEIGHTS, "rotation").state
        detector = read_network(BASE_WEIGHTS, "detector").state
        return cls(
            _grown(translation, TranslationNet(objects, size)),
            _grown(rotation, RotationNet(size)),
            _grown(detector, build_detector(objects, size)),
        )

    @classmethod
    def from_bundle(cls, bundle: Bundle, objects: int) -> "InitialNetworks":
        """With room for more objects after the bundle's own."""
        if bundle.is_fine_tuned:
            raise InputError(
                f"{bundle.source} was fine-tuned, and training on renders would undo that. "
                "Start from the bundle that it came from, then fine-tune again."
            )
        size = size_of(bundle)
        translation = load_network(bundle, "translation").state_dict()
        detector = load_network(bundle, "detector").state_dict()
        records = bundle.notes.training
        samples = {
            name: sum(record.samples for record in records if record.network == name)
            for name in ("translation", "detector")
        }
        return cls(
            _grown(translation, TranslationNet(objects, size)),
            cast(RotationNet, load_network(bundle, "rotation")),
            _grown(detector, build_detector(objects, size)),
            samples,
        )

    @classmethod
    def from_imagenet(cls, objects: int, size: Size) -> "InitialNetworks":
        """Downloads the two trunks, once."""
        try:
            translation = TranslationNet(objects, size, pretrained=True)
            detector = build_detector(objects, size, pretrained=True)
        except Exception as error:  # the hub's client raises its HTTP library's exceptions
            raise TrainingError(
                f"Cannot get the ImageNet weights timm/{size.pose_trunk} and "
                f"timm/{size.detector_trunk} ({brief(error)}). "
                "Connect to huggingface.co once; they are then cached."
            ) from error
        return cls(translation, RotationNet(size), detector)


def _grown(state: Mapping[str, Tensor], net: Net) -> Net:
    """`net` with the weights in `state`, which may be for fewer objects.

    Each object's own weights are rows of the first axis. New objects copy the old in turn.
    """
    weights = net.state_dict()
    for name, old in state.items():
        new = weights[name].view(-1)
        round_and_round = torch.arange(len(new)) % old.numel()
        new.copy_(old.flatten()[round_and_round])
    return net
