"""Experiments that train, each run for the study's minutes. They resume from their checkpoints."""

from torch import nn

from fs6d_edge.networks.encoder import ENCODED_CHANNELS
from fs6d_edge.networks.translation import TranslationNet
from fs6d_edge.networks.trunk import conv_block
from fs6d_edge.profiling.paper.study import Row, Study
from fs6d_edge.training.assembly import with_networks
from fs6d_edge.training.finetuning import train_on_photographs
from fs6d_edge.training.job import train_network, training_world
from fs6d_edge.training.photographs import Photographs
from fs6d_edge.training.shots import Shot, limit, read_shots
from fs6d_edge.training.subjects import subjects_of
from fs6d_edge.training.translation_task import TranslationTask

SIZES = ("full", "a quarter")
_STANDARD = "standard_train_ids.txt"


def real_frames(study: Study, count: int) -> Row:
    """Confidence keeps its calibration from before, which only ranks a frame's poses here."""
    bundle = study.rendered
    if count:
        subjects, folder = subjects_of(bundle), study.folder / f"real-{count}"
        world, real = (
            training_world(subjects, study.minutes, None),
            Photographs(_shots(study, count), subjects),
        )
        bundle = with_networks(
            bundle, train_on_photographs(bundle, world, real, study.minutes, folder)
        )
    paper = 94.8 if count == 600 else None
    return {
        **study.accuracy(bundle),
        "paper's ADD(-S), %": paper,
        "minutes": study.minutes * bool(count),
    }


def branch_size(study: Study, size: str) -> Row:
    """From ImageNet's weights, on renders and photographs, with the tuned bundle's detector."""
    net, subjects = (
        TranslationNet(len(study.tuned.parts), pretrained=True),
        subjects_of(study.tuned),
    )
    if size != "full":
        trunk = net.encoder.trunk
        trunk.middle, trunk.deep = trunk.middle[:1], nn.Sequential(conv_block(128, 48, stride=2))  # type: ignore[index]
        net.encoder.neck = conv_block(48, ENCODED_CHANNELS, 1)
    world = training_world(subjects, study.minutes, None)
    task = TranslationTask(net, world, Photographs(_shots(study, 600), subjects))
    task.rate = TranslationTask.rate
    trained = train_network(task, study.minutes, study.folder / f"size-{SIZES.index(size)}")
    return {
        "parameters, M": sum(p.numel() for p in net.parameters()) / 1e6,
        **study.accuracy(with_networks(study.tuned, {"translation": trained})),
        "paper's ADD(-S), full and a tenth, %": 94.8 if size == "full" else 88.6,
        "minutes": study.minutes,
    }


def _shots(study: Study, count: int) -> list[Shot]:
    split = "train_real" if (study.dataset / "train_real").is_dir() else "train"
    listed = study.dataset / _STANDARD
    standard = listed if count == 177 and listed.exists() else None
    return limit(read_shots([study.dataset], [split], study.rendered.parts, standard), count)
