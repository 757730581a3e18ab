"""Experiments that train, each run for the study's minutes. They resume from their checkpoints."""

from torch import nn

from fs6d_edge.export.reference import size_of
from fs6d_edge.networks.encoder import ENCODED_CHANNELS
from fs6d_edge.networks.layers import conv_block
from fs6d_edge.networks.translation import TranslationNet
from fs6d_edge.profiling.paper.study import Row, Study
from fs6d_edge.training.finetuning import train_on_photographs
from fs6d_edge.training.finishing.assembly import with_networks
from fs6d_edge.training.job import train_network, training_stock
from fs6d_edge.training.photographs.pool import Photographs
from fs6d_edge.training.photographs.shots import Shot, limit, read_shots
from fs6d_edge.training.photographs.sources import real_crops
from fs6d_edge.training.preparing.subjects import subjects_of
from fs6d_edge.training.tasks.translation import TranslationTask

SIZES = ("full", "a quarter")
_STANDARD = "standard_train_ids.txt"


def real_frames(study: Study, count: int) -> Row:
    """Confidence keeps its fit from before, which only ranks a frame's poses here."""
    bundle = study.rendered
    if count:
        subjects = subjects_of(bundle)
        folder = study.folder / f"real-{count}"
        stock = training_stock(subjects, study.minutes, None)
        photographs = Photographs(_shots(study, count), subjects, bundle.detector_scale)
        networks = train_on_photographs(bundle, stock, photographs, study.minutes, folder)
        bundle = with_networks(bundle, networks)
    paper = 94.8 if count == 600 else None
    return {
        **study.accuracy(bundle),
        "paper's ADD(-S), %": paper,
        "minutes": study.minutes * bool(count),
    }


def branch_size(study: Study, size: str) -> Row:
    """From ImageNet's weights, on renders and photographs, with the tuned bundle's detector."""
    subjects = subjects_of(study.tuned)
    net = TranslationNet(len(subjects), size_of(study.tuned), pretrained=True)
    if size != "full":
        trunk = net.encoder.trunk
        trunk.middle, trunk.deep = trunk.middle[:1], nn.Sequential(conv_block(128, 48, stride=2))  # type: ignore[index]
        net.encoder.neck = conv_block(48, ENCODED_CHANNELS, 1)
    stock = training_stock(subjects, study.minutes, None)
    photographs = Photographs(_shots(study, 600), subjects, study.tuned.detector_scale)
    task = TranslationTask(net, stock, real_crops(photographs, stock))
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
