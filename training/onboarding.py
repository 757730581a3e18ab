"""From meshes to trained networks, on renders alone."""

from pathlib import Path

from fs6d_edge.synthesis.world import World
from fs6d_edge.training.detector_task import DetectorTask
from fs6d_edge.training.job import Trained, train_network
from fs6d_edge.training.rotation_task import RotationTask
from fs6d_edge.training.start import Start
from fs6d_edge.training.translation_task import TranslationTask

SHARES = {"translation": 0.7, "rotation": 0.07, "detector": 0.23}


def train_on_renders(
    start: Start, world: World, minutes: float, folder: Path
) -> dict[str, Trained]:
    first = TranslationTask(start.translation, world, None, start.rotation.viewpoint)
    first.rate *= start.pace
    translation = train_network(first, minutes * SHARES["translation"], folder)
    assert first.viewpoint_loss is not None
    start.rotation.encoder.load_state_dict(first.net.encoder.state_dict())
    # These heads fit one encoder: if that is trained further, they start again.
    heads_folder = folder / f"after-{translation.record['samples']}"
    second = RotationTask(start.rotation, first.viewpoint_loss, world)
    rotation = train_network(second, minutes * SHARES["rotation"], heads_folder)
    third = DetectorTask(start.detector, world)
    third.rate *= start.pace
    detector = train_network(third, minutes * SHARES["detector"], folder)
    return {"translation": translation, "rotation": rotation, "detector": detector}
