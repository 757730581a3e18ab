"""What onboarding and fine-tuning share: the scenery, the checkpoint folder and the record."""

import hashlib
import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError, brief
from fs6d_edge.core.notes import TrainingRecord
from fs6d_edge.synthesis.subject import Subject
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.training.loop import ranks
from fs6d_edge.training.loop.hardware import describe_device, tracing_device, tune_process
from fs6d_edge.training.loop.train import Task, console, train

# A print takes about 15 ms to draw, and 0.6 MB with its share of the clutter.
_PRINTS_A_MINUTE = 100
_LEAST_PRINTS = 40
_MOST_PRINTS = 2000
_GPU_PACE = 10


@dataclass(frozen=True)
class Trained:
    net: nn.Module
    record: TrainingRecord


def budget(minutes: float | None, on_cpu: float, on_gpu: float) -> float:
    if minutes is None:
        return on_gpu if torch.cuda.is_available() else on_cpu
    if not 0 < minutes < math.inf:
        raise InputError(f"Cannot train for {minutes} minutes. Give --minutes above zero.")
    return minutes


def training_stock(subjects: list[Subject], minutes: float, backgrounds: Path | None) -> Stock:
    """As much clutter as the budget can use."""
    console.print(f"Making clutter and prints; training on {describe_device()}")
    tune_process()
    ranks.join()
    affordable = minutes * _PRINTS_A_MINUTE * (_GPU_PACE if torch.cuda.is_available() else 1)
    variety = int(min(max(affordable, _LEAST_PRINTS), _MOST_PRINTS))
    return Stock(subjects, variety, tracing_device(), backgrounds)


def train_network(task: Task, minutes: float, folder: Path, real_frames: int = 0) -> Trained:
    effort = train(task, minutes, folder / f"{task.name}.pt")
    minutes = round(effort.seconds / 60, 1)
    record = TrainingRecord(task.name, minutes, effort.samples, describe_device(), real_frames)
    return Trained(task.get_submodule("net"), record)


@contextmanager
def checkpoints(output: Path, starts: list[Bundle], *settings: object) -> Iterator[Path]:
    """A folder beside `output` that only a job with the same inputs resumes from.

    It is removed when the block ends without an error.
    """
    digest = hashlib.sha256(repr(settings).encode())
    for start in starts:
        digest.update(repr((start.parts, start.notes.staging, start.notes.size)).encode())
        for _, data in sorted(start.members.items()):
            digest.update(data)
    folder = output.with_name(f"{output.name}.checkpoints") / digest.hexdigest()[:12]
    if not ranks.is_leader():
        yield folder
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write beside {output}: {brief(error)}. Choose another place."
        ) from error
    try:
        yield folder
        shutil.rmtree(folder)
    finally:
        for empty in (folder, folder.parent):
            with suppress(OSError):
                empty.rmdir()
