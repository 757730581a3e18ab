"""From meshes to trained networks, on renders alone."""

from pathlib import Path

from fs6d_edge.core.errors import TrainingError, brief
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


def train_on_renders(world: World, minutes: float, folder: Path) -> dict[str, Trained]:
    count = len(world.subjects)
    try:
        starts = TranslationNet(count, pretrained=True), Detector(count, pretrained=True)
    except Exception as error:  # the hub's client raises its HTTP library's exceptions
        raise TrainingError(
            f"Cannot get the ImageNet weights timm/{IMAGENET_WEIGHTS} ({brief(error)}). "
            "Connect to huggingface.co once; they are then cached."
        ) from error
    first = TranslationTask(starts[0], world, [])
    translation = train_network(first, minutes * SHARES["translation"], folder)
    assert first.viewpoint is not None and first.viewpoint_loss is not None
    net = RotationNet()
    net.encoder.load_state_dict(first.net.encoder.state_dict())
    net.viewpoint.load_state_dict(first.viewpoint.state_dict())
    # These heads fit one encoder: if that is trained further, they start again.
    heads_folder = folder / f"after-{translation.record['samples']}"
    second = RotationTask(net, first.viewpoint_loss, world)
    rotation = train_network(second, minutes * SHARES["rotation"], heads_folder)
    third = DetectorTask(starts[1], world, [])
    detector = train_network(third, minutes * SHARES["detector"], folder)
    return {"translation": translation, "rotation": rotation, "detector": detector}
