"""Adapting the translation branch and the detector to photographs, mixed with renders."""

from pathlib import Path
from typing import cast

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.evaluation.self_test import SelfTest
from fs6d_edge.export.stored_networks import load_network
from fs6d_edge.networks.detector import Detector
from fs6d_edge.networks.translation import TranslationNet
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.training.finishing.assembly import finish, with_networks
from fs6d_edge.training.job import Trained, train_network, training_stock
from fs6d_edge.training.loop import ranks
from fs6d_edge.training.photographs.pool import Photographs
from fs6d_edge.training.photographs.shots import Shot
from fs6d_edge.training.photographs.sources import real_crops, real_windows
from fs6d_edge.training.preparing.subjects import subjects_of
from fs6d_edge.training.tasks.detector import DetectorTask
from fs6d_edge.training.tasks.translation import TranslationTask

# Of the minutes.
_DETECTOR_SHARE = 0.15
# Of the translation network's rate on renders alone.
_POSE_PACE = 0.4


def tuned_bundle(
    bundle: Bundle,
    shots: list[Shot],
    minutes: float,
    folder: Path,
    backgrounds: Path | None,
    trial_frames: int,
) -> tuple[Bundle, SelfTest] | None:
    """The finished bundle and its self-test or, under torchrun, None in all but one process."""
    subjects = subjects_of(bundle)
    photographs = Photographs(shots, subjects, bundle.detector_scale)
    stock = training_stock(subjects, minutes, backgrounds)
    networks = train_on_photographs(bundle, stock, photographs, minutes, folder)
    if not ranks.is_leader():
        return None
    return finish(with_networks(bundle, networks), photographs, trial_frames)


def train_on_photographs(
    bundle: Bundle, stock: Stock, photographs: Photographs, minutes: float, folder: Path
) -> dict[str, Trained]:
    """Train the two networks further, with checkpoints in `folder`."""
    translation = cast(TranslationNet, load_network(bundle, "translation"))
    pose = TranslationTask(translation, stock, real_crops(photographs, stock))
    pose.rate *= _POSE_PACE
    detector = cast(Detector, load_network(bundle, "detector"))
    focal_px = bundle.detector_scale.typical_focal_px
    boxes = DetectorTask(detector, stock, focal_px, real_windows(photographs, stock))
    real_frames = len(photographs.shots)
    return {
        pose.name: train_network(pose, minutes * (1 - _DETECTOR_SHARE), folder, real_frames),
        boxes.name: train_network(boxes, minutes * _DETECTOR_SHARE, folder, real_frames),
    }
