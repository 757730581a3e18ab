"""From meshes to trained networks, on renders alone."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

from torch import nn

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError, TrainingError, brief
from fs6d_edge.export.reference import load_network
from fs6d_edge.networks.detector import Detector
from fs6d_edge.networks.rotation import RotationNet
from fs6d_edge.networks.translation import TranslationNet
from fs6d_edge.networks.trunk import IMAGENET_WEIGHTS
from fs6d_edge.synthesis.world import World
from fs6d_edge.training.detector_task import DetectorTask
from fs6d_edge.training.job import Trained, train_network
from fs6d_edge.training.rotation_task import RotationTask
from fs6d_edge.training.translation_task import TranslationTask

SHARES = {"translation": 0.74, "rotation": 0.1, "detector": 0.16}
Net = TypeVar("Net", bound=nn.Module)


@dataclass(frozen=True)
class Start:
    """The networks before training, and the share of the full learning rate that suits them."""

    translation: TranslationNet
    rotation: RotationNet
    detector: Detector
    pace: float = 1.0

    @classmethod
    def from_imagenet(cls, objects: int) -> "Start":
        try:
            return cls(TranslationNet(objects, True), RotationNet(), Detector(objects, True))
        except Exception as error:  # the hub's client raises its HTTP library's exceptions
            raise TrainingError(
                f"Cannot get the ImageNet weights timm/{IMAGENET_WEIGHTS} ({brief(error)}). "
                "Connect to huggingface.co once; they are then cached."
            ) from error

    @classmethod
    def from_bundle(cls, bundle: Bundle, objects: int) -> "Start":
        """With room for more objects after the bundle's own."""
        if any(record.get("real_frames") for record in bundle.notes["training"]):
            raise InputError(
                f"{bundle.source} was fine-tuned, and training on renders would undo that. "
                "Add to the bundle that it came from, then fine-tune again."
            )
        return cls(
            _grown(load_network(bundle, "translation"), TranslationNet(objects)),
            cast(RotationNet, load_network(bundle, "rotation")),
            _grown(load_network(bundle, "detector"), Detector(objects)),
            pace=0.5,
        )


def train_on_renders(
    start: Start, world: World, minutes: float, folder: Path
) -> dict[str, Trained]:
    first = TranslationTask(start.translation, world, [], start.rotation.viewpoint)
    first.rate *= start.pace
    translation = train_network(first, minutes * SHARES["translation"], folder)
    assert first.viewpoint_loss is not None
    start.rotation.encoder.load_state_dict(first.net.encoder.state_dict())
    # These heads fit one encoder: if that is trained further, they start again.
    heads_folder = folder / f"after-{translation.record['samples']}"
    second = RotationTask(start.rotation, first.viewpoint_loss, world)
    rotation = train_network(second, minutes * SHARES["rotation"], heads_folder)
    third = DetectorTask(start.detector, world, [])
    third.rate *= start.pace
    detector = train_network(third, minutes * SHARES["detector"], folder)
    return {"translation": translation, "rotation": rotation, "detector": detector}


def _grown(old: nn.Module, new: Net) -> Net:
    """Each object's own weights are rows of the first axis, so the old ones keep their places."""
    weights = new.state_dict()
    for name, tensor in old.state_dict().items():
        weights[name].view(-1)[: tensor.numel()] = tensor.flatten()
    return new
