"""What onboarding and fine-tuning share: the world, the checkpoint folder and the record."""

import hashlib
import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError, brief
from fs6d_edge.synthesis.world import Subject, World
from fs6d_edge.training import ranks
from fs6d_edge.training.hardware import describe_device, tune_process
from fs6d_edge.training.loop import Task, console, train


@dataclass(frozen=True)
class Trained:
    net: nn.Module
    record: dict[str, Any]  # kept in the bundle's notes


def budget(minutes: float | None, on_cpu: float, on_gpu: float) -> float:
    if minutes is None:
        return on_gpu if torch.cuda.is_available() else on_cpu
    if not 0 < minutes < math.inf:
        raise InputError(f"Cannot train for {minutes} minutes. Give --minutes above zero.")
    return minutes


def training_world(subjects: list[Subject], minutes: float, backgrounds: Path | None) -> World:
    """As many views as the budget can use, in at most 4 GB."""
    views = int(max(200, min(4000, minutes * 400, 24000 / len(subjects))))
    console.print(f"Rendering {views} views of each object; training on {describe_device()}")
    tune_process()
    return World(subjects, views, seed=0, backgrounds=backgrounds)


def train_network(task: Task, minutes: float, folder: Path, **facts: Any) -> Trained:
    effort = train(task, minutes, folder / f"{task.name}.pt")
    record = {
        "minutes": round(effort.seconds / 60, 1),
        "samples": effort.samples,
        "device": describe_device(),
    }
    return Trained(task.get_submodule("net"), record | facts)


@contextmanager
def checkpoints(output: Path, start: Bundle, *settings: object) -> Iterator[Path]:
    """A folder beside `output` that only a job with the same inputs resumes from.

    It is removed when the block ends without an error.
    """
    digest = hashlib.sha256(repr((start.parts, start.notes["staging"], settings)).encode())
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
