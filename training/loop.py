"""The one training loop: a budget in minutes, checkpoints, and resumption after a kill."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from time import monotonic

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress, TextColumn
from torch import Tensor, nn

from fs6d_edge.core.errors import TrainingError, brief
from fs6d_edge.core.files import atomic
from fs6d_edge.training import ranks
from fs6d_edge.training.hardware import device, sample_workers
from fs6d_edge.training.optimiser import Optimiser
from fs6d_edge.training.samples import Batch, Sample, batches

CHECKPOINT_SECONDS = 30.0
console = Console(
    stderr=True, highlight=False, markup=False, soft_wrap=True, quiet=not ranks.is_leader()
)


class Task(nn.Module, ABC):
    """A network, its samples and its losses."""

    name: str
    batch_size: int  # on a CPU; a GPU takes eight times as many
    rate: float

    @abstractmethod
    def sample(self, rng: np.random.Generator) -> Sample: ...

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


def train(task: Task, minutes: float, path: Path) -> Effort:
    """Train until `minutes` are spent, counting those in the checkpoint at `path`."""
    ranks.join()
    budget, on_gpu = minutes * 60, torch.cuda.is_available()
    task.to(device(), memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = Optimiser(task, task.rate)
    effort, model = _resume(path, task, optimiser), ranks.in_step(task)
    size = task.batch_size * (8 if on_gpu else 1)
    stream = batches(task.sample, size, effort.samples + ranks.rank(), sample_workers())
    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[status]}"))
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        row = bar.add_task(task.name, total=budget, completed=int(effort.seconds), status="")
        clock, saved, history = monotonic(), effort.seconds, []
        while effort.seconds < budget:
            batch = {k: v.to(device(), non_blocking=True) for k, v in next(stream).items()}
            losses = model(batch)
            terms = torch.stack(list(losses.values()))
            optimiser.step(terms.sum(), effort.seconds / budget)
            history.append(terms.detach())
            now = monotonic()
            # A suspended laptop must not use up the budget.
            effort.seconds, clock = ranks.from_leader(effort.seconds + min(now - clock, 10.0)), now
            effort.samples += size * ranks.count()
            bar.update(row, completed=effort.seconds)
            if effort.seconds - saved >= CHECKPOINT_SECONDS or effort.seconds >= budget:
                means = dict(zip(losses, torch.stack(history).mean(0).tolist(), strict=True))
                _save(path, task, optimiser, effort, means)
                status = f"{effort.samples} samples, " + " ".join(
                    f"{k} {v:.3f}" for k, v in means.items()
                )
                bar.update(row, status=status)
                if bar.disable:
                    console.print(f"{task.name} {min(effort.seconds / budget, 1):4.0%}  {status}")
                saved, history = effort.seconds, []
    task.cpu().eval()
    return effort


def _save(
    path: Path, task: Task, optimiser: Optimiser, effort: Effort, losses: dict[str, float]
) -> None:
    if not np.isfinite(list(losses.values())).all():
        raise TrainingError(
            f"Training the {task.name} network diverged. "
            "Run again to resume from the last checkpoint."
        )
    if not ranks.is_leader():
        return
    with atomic(path) as scratch:
        torch.save(
            {"task": task.state_dict(), "optimiser": optimiser.state_dict(), **vars(effort)},
            scratch,
        )


def _resume(path: Path, task: Task, optimiser: Optimiser) -> Effort:
    saved = ranks.from_leader(path.read_bytes() if ranks.is_leader() and path.exists() else None)
    if saved is None:
        return Effort()
    try:
        state = torch.load(BytesIO(saved), device(), weights_only=True)
        task.load_state_dict(state["task"])
        optimiser.load_state_dict(state["optimiser"])
    except Exception as error:  # torch raises a different type for each kind of damage
        raise TrainingError(
            f"Checkpoint {path} is damaged ({brief(error)}). Delete it to train that network again."
        ) from error
    console.print(f"{task.name}: resuming after {state['seconds'] / 60:.1f} minutes")
    return Effort(state["seconds"], state["samples"])
