"""Training the three networks on renders alone."""

from pathlib import Path

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.detection_frame import DetectorScale
from fs6d_edge.export.stored_networks import size_of
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.training.job import Trained, train_network
from fs6d_edge.training.preparing.start import BASE_SIZE, InitialNetworks
from fs6d_edge.training.tasks.detector import DetectorTask
from fs6d_edge.training.tasks.rotation import RotationTask
from fs6d_edge.training.tasks.translation import TranslationTask

# Each network's share of the minutes.
SHARES = {"translation": 0.66, "rotation": 0.06, "detector": 0.28}
# Templates for the rotation heads: as many as their minutes can use, in at most 400 MB.
_TEMPLATES_A_MINUTE = 4000
_MOST_TEMPLATES = 24000
# Of each object.
_LEAST_VIEWS = 130
_MOST_VIEWS = 2600


def initial_networks(untrained: Bundle, earlier: Bundle | None, imagenet: bool) -> InitialNetworks:
    """An earlier bundle's, or the base weights if they are wanted and fit, or else ImageNet's."""
    objects = len(untrained.parts)
    if earlier:
        return InitialNetworks.from_bundle(earlier, objects)
    if imagenet or untrained.notes.size != BASE_SIZE:
        return InitialNetworks.from_imagenet(objects, size_of(untrained))
    return InitialNetworks.from_base(objects)


def train_on_renders(
    start: InitialNetworks, stock: Stock, scale: DetectorScale, minutes: float, folder: Path
) -> dict[str, Trained]:
    """Train each network for its share of `minutes`, with checkpoints in `folder`."""
    pose = TranslationTask(start.translation, stock, viewpoint=start.rotation.viewpoint)
    pose.earlier_samples = start.samples.get(pose.name, 0)
    translation = train_network(pose, minutes * SHARES[pose.name], folder)

    assert pose.viewpoint_loss is not None
    start.rotation.encoder.load_state_dict(pose.net.encoder.state_dict())
    heads_minutes = minutes * SHARES["rotation"]
    views = _affordable_views(heads_minutes, len(stock.subjects))
    heads = RotationTask(start.rotation, pose.viewpoint_loss, stock, views)
    # These heads fit one encoder: if that is trained further, they start again.
    heads_folder = folder / f"after-{translation.record.samples}"
    rotation = train_network(heads, heads_minutes, heads_folder)

    boxes = DetectorTask(start.detector, stock, scale.typical_focal_px)
    boxes.earlier_samples = start.samples.get(boxes.name, 0)
    detector = train_network(boxes, minutes * SHARES[boxes.name], folder)
    return {"translation": translation, "rotation": rotation, "detector": detector}


def _affordable_views(minutes: float, objects: int) -> int:
    templates = min(minutes * _TEMPLATES_A_MINUTE, _MOST_TEMPLATES)
    return int(min(max(templates / objects, _LEAST_VIEWS), _MOST_VIEWS))
