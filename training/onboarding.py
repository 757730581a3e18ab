"""From meshes to trained networks, on renders alone."""

from pathlib import Path

from fs6d_edge.core.detection_frame import DetectorScale
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.training.job import Trained, train_network
from fs6d_edge.training.preparing.start import Start
from fs6d_edge.training.tasks.detector import DetectorTask
from fs6d_edge.training.tasks.rotation import RotationTask
from fs6d_edge.training.tasks.translation import TranslationTask

SHARES = {"translation": 0.66, "rotation": 0.06, "detector": 0.28}
# Templates for the rotation heads: as many as their minutes can use, in at most 400 MB.
_VIEWS_A_MINUTE = 4000
_LEAST_VIEWS = 130
_MOST_VIEWS = 2600
_MOST_TEMPLATES = 24000


def train_on_renders(
    start: Start, stock: Stock, scale: DetectorScale, minutes: float, folder: Path
) -> dict[str, Trained]:
    """Train each network for its share of `minutes`, with checkpoints in `folder`."""
    pose = TranslationTask(start.translation, stock, None, start.rotation.viewpoint)
    pose.earlier_samples = start.samples.get(pose.name, 0)
    translation = train_network(pose, minutes * SHARES[pose.name], folder)

    assert pose.viewpoint_loss is not None
    start.rotation.encoder.load_state_dict(pose.net.encoder.state_dict())
    heads_minutes = minutes * SHARES["rotation"]
    affordable = min(heads_minutes * _VIEWS_A_MINUTE, _MOST_TEMPLATES) / len(stock.subjects)
    views = int(min(max(affordable, _LEAST_VIEWS), _MOST_VIEWS))
    heads = RotationTask(start.rotation, pose.viewpoint_loss, stock, views)
    # These heads fit one encoder: if that is trained further, they start again.
    heads_folder = folder / f"after-{translation.record.samples}"
    rotation = train_network(heads, heads_minutes, heads_folder)

    boxes = DetectorTask(start.detector, stock, scale.typical_focal_px)
    boxes.earlier_samples = start.samples.get(boxes.name, 0)
    detector = train_network(boxes, minutes * SHARES[boxes.name], folder)
    return {"translation": translation, "rotation": rotation, "detector": detector}
