"""The one training loop: a budget in minutes, checkpoints, and resumption after a kill."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from time import monotonic

import torch
from rich.console import Console
from rich.progress import Progress, TextColumn
from torch import Tensor, nn

from fs6d_edge.core.errors import TrainingError
from fs6d_edge.core.notes import NetworkName
from fs6d_edge.training.loop import ranks
from fs6d_edge.training.loop.checkpoint import Checkpoint
from fs6d_edge.training.loop.hardware import device
from fs6d_edge.training.loop.optimiser import Optimiser
from fs6d_edge.training.loop.schedule import Average, rate_share
from fs6d_edge.training.tasks.samples import Batch

CHECKPOINT_SECONDS = 30.0
# A GPU's batch is this many of a CPU's.
_GPU_BATCHES = 8
# A suspended laptop must not use up the budget.
_LONGEST_STEP_SECONDS = 10.0
_SETTLING_BATCHES = 30
console = Console(
    stderr=True, highlight=False, markup=False, soft_wrap=True, quiet=not ranks.is_leader()
)


class Task(nn.Module, ABC):
    """A network, its samples and its losses."""

    name: NetworkName
    batch_size: int  # on a CPU
    rate: float
    earlier_samples = 0  # of the training that this continues

    @abstractmethod
    def batches(self, size: int, seed: int) -> Iterator[Batch]:
        """Endless, and on the training device."""

    @abstractmethod
    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Weighted terms, to be summed."""

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self.losses(batch)


@dataclass
class Effort:
    """How much training a network had."""

    seconds: float = 0.0
    samples: int = 0
    steps: int = 0


def train(task: Task, minutes: float, path: Path) -> Effort:
    """Train until `minutes` are spent, counting those in the checkpoint at `path`.

    The task is left with the average of its weights.
    """
    ranks.join()
    budget = minutes * 60
    task.to(device(), memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    checkpoint = Checkpoint(path, task, Optimiser(task, task.rate), Average(task))
    effort = Effort(**checkpoint.resume())
    if effort.steps:
        console.print(f"{task.name}: resuming after {effort.seconds / 60:.1f} minutes")
    model = ranks.in_step(task)
    size = task.batch_size * (_GPU_BATCHES if torch.cuda.is_available() else 1)
    earlier_steps = task.earlier_samples // (size * ranks.count())
    stream = task.batches(size, task.earlier_samples + effort.samples + ranks.rank())
    # The first batch compiles the kernels, which is not training.
    batch = next(stream)
    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[status]}"))
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        row = bar.add_task(task.name, total=budget, completed=int(effort.seconds), status="")
        clock = monotonic()
        saved = effort.seconds
        history = []
        while effort.seconds < budget:
            losses = model(batch)
            terms = torch.stack(list(losses.values()))
            checkpoint.optimiser.step(terms.sum(), rate_share(effort.steps, earlier_steps))
            effort.steps += 1
            effort.samples += size * ranks.count()
            checkpoint.average.update(effort.steps)
            history.append(terms.detach())
            batch = next(stream)
            elapsed = monotonic() - clock
            clock += elapsed
            effort.seconds = ranks.from_leader(effort.seconds + min(elapsed, _LONGEST_STEP_SECONDS))
            bar.update(row, completed=effort.seconds)
            if effort.seconds - saved >= CHECKPOINT_SECONDS or effort.seconds >= budget:
                status = f"{effort.samples} samples, {_checked_means(task, list(losses), history)}"
                checkpoint.save(vars(effort))
                bar.update(row, status=status)
                if bar.disable:
                    console.print(f"{task.name} {min(effort.seconds / budget, 1):4.0%}  {status}")
                saved = effort.seconds
                history = []
    checkpoint.average.apply()
    # Batch normalisation must learn the statistics of the averaged weights.
    with torch.no_grad():
        for batch in islice(stream, min(effort.steps, _SETTLING_BATCHES)):
            task(batch)
    task.cpu().eval()
    return effort


def _checked_means(task: Task, names: list[str], history: list[Tensor]) -> str:
    means = torch.stack(history).mean(0)
    if not means.isfinite().all():
        raise TrainingError(
            f"Training the {task.name} network diverged. "
            "Run again to resume from the last checkpoint."
        )
    return " ".join(f"{name} {mean:.3f}" for name, mean in zip(names, means.tolist(), strict=True))
