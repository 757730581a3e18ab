"""Experiments that train, each run for the study's minutes. They resume from their checkpoints."""

from torch import nn

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.export.stored_networks import size_of
from fs6d_edge.networks.encoder import ENCODED_CHANNELS
from fs6d_edge.networks.layers import conv_block
from fs6d_edge.networks.translation import TranslationNet
from fs6d_edge.profiling.paper.study import Measures, Study
from fs6d_edge.training.finetuning import train_on_photographs
from fs6d_edge.training.finishing.assembly import with_networks
from fs6d_edge.training.job import train_network, training_stock
from fs6d_edge.training.photographs.pool import Photographs
from fs6d_edge.training.photographs.shots import Shot, limit, read_shots
from fs6d_edge.training.photographs.sources import real_crops
from fs6d_edge.training.preparing.subjects import subjects_of
from fs6d_edge.training.tasks.translation import TranslationTask

# LINEMOD's standard training set has so many frames of the cat, which this file lists.
_STANDARD_FRAMES = 177
_STANDARD_LIST = "standard_train_ids.txt"
# The paper's ADD(-S) with so many real frames, and with a tenth of its translation branch.
_PAPER_FRAMES = 600
_PAPER_PERCENT = 94.8
_PAPER_PERCENT_AT_A_TENTH = 88.6
FRAME_COUNTS = (0, 10, 50, _STANDARD_FRAMES, _PAPER_FRAMES)
SIZES = ("full", "a quarter")
# Channels of the trunk at stride 8, and at stride 16 once it is cut down.
_MIDDLE_CHANNELS = 128
_THIN_CHANNELS = 48


def real_frames(study: Study, count: int) -> Measures:
    """After fine-tuning on so many photographs."""
    bundle = _fine_tuned(study, count) if count else study.rendered
    return {
        **study.accuracy(bundle),
        "paper's ADD(-S), %": _PAPER_PERCENT if count == _PAPER_FRAMES else None,
        "minutes": study.minutes if count else 0.0,
    }


def branch_size(study: Study, size: str) -> Measures:
    """From ImageNet's weights, on renders and photographs, with the tuned bundle's detector."""
    is_full = size == "full"
    subjects = subjects_of(study.tuned)
    network = TranslationNet(len(subjects), size_of(study.tuned), pretrained=True)
    if not is_full:
        _cut_down(network)
    stock = training_stock(subjects, study.minutes, None)
    photographs = Photographs(_shots(study, _PAPER_FRAMES), subjects, study.tuned.detector_scale)
    task = TranslationTask(network, stock, real_crops(photographs, stock))
    trained = train_network(task, study.minutes, study.folder / f"size-{SIZES.index(size)}")
    claim = _PAPER_PERCENT if is_full else _PAPER_PERCENT_AT_A_TENTH
    return {
        "parameters, M": sum(weights.numel() for weights in network.parameters()) / 1e6,
        **study.accuracy(with_networks(study.tuned, {"translation": trained})),
        "paper's ADD(-S), full and a tenth, %": claim,
        "minutes": study.minutes,
    }


def _fine_tuned(study: Study, count: int) -> Bundle:
    """Confidence keeps its fit from before, which only ranks a frame's poses here."""
    bundle = study.rendered
    subjects = subjects_of(bundle)
    stock = training_stock(subjects, study.minutes, None)
    photographs = Photographs(_shots(study, count), subjects, bundle.detector_scale)
    folder = study.folder / f"real-{count}"
    networks = train_on_photographs(bundle, stock, photographs, study.minutes, folder)
    return with_networks(bundle, networks)


def _cut_down(network: TranslationNet) -> None:
    """Most of the parameters are in the trunk's later stages."""
    trunk = network.encoder.trunk
    trunk.middle = trunk.middle[:1]  # type: ignore[index]
    trunk.deep = nn.Sequential(conv_block(_MIDDLE_CHANNELS, _THIN_CHANNELS, stride=2))
    network.encoder.neck = conv_block(_THIN_CHANNELS, ENCODED_CHANNELS, kernel=1)


def _shots(study: Study, count: int) -> list[Shot]:
    split = "train_real" if (study.dataset / "train_real").is_dir() else "train"
    standard_list = study.dataset / _STANDARD_LIST
    listed = standard_list if count == _STANDARD_FRAMES and standard_list.exists() else None
    return limit(read_shots([study.dataset], [split], study.rendered.parts, listed), count)
