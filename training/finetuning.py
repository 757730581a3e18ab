"""Adapting the translation branch and the detector to photographs, mixed with renders."""

from pathlib import Path
from typing import cast

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.export.reference import load_network
from fs6d_edge.networks.detector import Detector
from fs6d_edge.networks.translation import TranslationNet
from fs6d_edge.synthesis.world import World
from fs6d_edge.training.detector_task import DetectorTask
from fs6d_edge.training.job import Trained, train_network
from fs6d_edge.training.photographs import Photographs
from fs6d_edge.training.translation_task import TranslationTask

_DETECTOR_SHARE = 0.15


def train_on_photographs(
    bundle: Bundle, world: World, real: Photographs, minutes: float, folder: Path
) -> dict[str, Trained]:
    translation = cast(TranslationNet, load_network(bundle, "translation"))
    detector = cast(Detector, load_network(bundle, "detector"))
    stages = (
        (TranslationTask(translation, world, real.instances), 1 - _DETECTOR_SHARE),
        (DetectorTask(detector, world, real.frames), _DETECTOR_SHARE),
    )
    return {
        task.name: train_network(task, minutes * share, folder, real_frames=len(real.frames))
        for task, share in stages
    }
