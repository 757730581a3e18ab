"""Adapting the translation branch and the detector to photographs, mixed with renders."""

from pathlib import Path
from typing import cast

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.evaluation.trials import Trial
from fs6d_edge.export.reference import load_network
from fs6d_edge.networks.detector import Detector
from fs6d_edge.networks.translation import TranslationNet
from fs6d_edge.synthesis.world import World
from fs6d_edge.training import ranks
from fs6d_edge.training.assembly import finish, with_networks
from fs6d_edge.training.detector_task import DetectorTask
from fs6d_edge.training.job import Trained, train_network, training_world
from fs6d_edge.training.photographs import Photographs
from fs6d_edge.training.shots import Shot
from fs6d_edge.training.subjects import subjects_of
from fs6d_edge.training.translation_task import TranslationTask

_DETECTOR_SHARE = 0.15


def finetune(
    bundle: Bundle, shots: list[Shot], minutes: float, folder: Path, backgrounds: Path | None = None
) -> tuple[Bundle, list[Trial]] | None:
    """The finished bundle and its self-test or, under torchrun, None in all but one process."""
    subjects = subjects_of(bundle)
    real, world = Photographs(shots, subjects), training_world(subjects, minutes, backgrounds)
    networks = train_on_photographs(bundle, world, real, minutes, folder)
    return finish(with_networks(bundle, networks), real.instances) if ranks.is_leader() else None


def train_on_photographs(
    bundle: Bundle, world: World, real: Photographs, minutes: float, folder: Path
) -> dict[str, Trained]:
    translation = cast(TranslationNet, load_network(bundle, "translation"))
    detector = cast(Detector, load_network(bundle, "detector"))
    stages = (
        (TranslationTask(translation, world, real), 1 - _DETECTOR_SHARE),
        (DetectorTask(detector, world, real), _DETECTOR_SHARE),
    )
    return {
        task.name: train_network(task, minutes * share, folder, real_frames=len(real.shots))
        for task, share in stages
    }
