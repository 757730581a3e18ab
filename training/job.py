"""What onboarding and fine-tuning share: the scenery, and training a network with its record."""

from dataclasses import dataclass
from pathlib import Path

from torch import nn

from fs6d_edge.core.notes import TrainingRecord
from fs6d_edge.synthesis.subject import Subject
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.training.loop import distributed
from fs6d_edge.training.loop.hardware import (
    by_device,
    describe_device,
    tracing_device,
    tune_process,
)
from fs6d_edge.training.loop.task import Task
from fs6d_edge.training.loop.train import train
from fs6d_edge.training.progress import announce

# A print takes about 15 ms to draw, and 0.6 MB with its share of the clutter.
_PRINTS_A_CPU_MINUTE = 100
_PRINTS_A_GPU_MINUTE = 1000
_LEAST_PRINTS = 40
_MOST_PRINTS = 2000


@dataclass(frozen=True)
class Trained:
    """A network, and the training that it has just had."""

    net: nn.Module
    record: TrainingRecord


def training_stock(subjects: list[Subject], minutes: float, backgrounds: Path | None) -> Stock:
    """Set this process up for training, and make as much clutter as the budget can use."""
    announce(f"Making clutter and prints; training on {describe_device()}")
    tune_process()
    distributed.join()
    affordable = minutes * by_device(on_cpu=_PRINTS_A_CPU_MINUTE, on_gpu=_PRINTS_A_GPU_MINUTE)
    prints = int(min(max(affordable, _LEAST_PRINTS), _MOST_PRINTS))
    return Stock(subjects, prints, tracing_device(), backgrounds)


def train_network(task: Task, minutes: float, folder: Path, real_frames: int = 0) -> Trained:
    """Train with a checkpoint in `folder`. `real_frames` is only for the record."""
    effort = train(task, minutes, folder / f"{task.name}.pt")
    record = TrainingRecord(
        network=task.name,
        minutes=round(effort.seconds / 60, 1),
        samples=effort.samples,
        device=describe_device(),
        real_frames=real_frames,
    )
    return Trained(task.get_submodule("net"), record)
