"""The one training loop: a budget in minutes, checkpoints, and resumption after a kill."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from time import monotonic

import torch
from torch import Tensor

from fs6d_edge.core.errors import TrainingError
from fs6d_edge.training.loop import distributed, ranks
from fs6d_edge.training.loop.checkpoint import Checkpoint, Effort
from fs6d_edge.training.loop.hardware import by_device, device
from fs6d_edge.training.loop.optimiser import Optimiser
from fs6d_edge.training.loop.progress_bar import ProgressBar
from fs6d_edge.training.loop.schedule import Average, rate_share
from fs6d_edge.training.loop.task import Batch, Task
from fs6d_edge.training.progress import announce

CHECKPOINT_SECONDS = 30.0
# A GPU's batch is this many of a CPU's.
_GPU_BATCHES = 8
# A suspended laptop must not use up the budget.
_LONGEST_STEP_SECONDS = 10.0
_SETTLING_BATCHES = 30


def train(task: Task, minutes: float, path: Path) -> Effort:
    """Train until `minutes` are spent, counting those in the checkpoint at `path`.

    The task is left with the average of its weights.
    """
    distributed.join()
    task.to(device(), memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    run = _Run(task, path)
    if run.effort.steps:
        announce(f"{task.name}: resuming after {run.effort.seconds / 60:.1f} minutes")
    # Neither another process nor a resumed run is shown the same samples again.
    seed = task.earlier_samples + run.effort.samples + ranks.rank()
    batches = task.batches(run.batch_size, seed)
    _spend(run, batches, budget_seconds=minutes * 60)
    run.take_average(batches)
    task.cpu().eval()
    return run.effort


class _Run:
    """A task with its optimiser and average, resumed from a checkpoint if there is one."""

    def __init__(self, task: Task, path: Path) -> None:
        self.task = task
        self.batch_size = task.batch_size * by_device(on_cpu=1, on_gpu=_GPU_BATCHES)
        self._optimiser = Optimiser(task, task.rate)
        self._average = Average(task)
        self._checkpoint = Checkpoint(path, task, self._optimiser, self._average)
        self.effort = self._checkpoint.resume()
        self._model = distributed.in_step(task)
        self._samples_a_step = self.batch_size * ranks.count()
        self._earlier_steps = task.earlier_samples // self._samples_a_step
        self._loss_names: list[str] = []
        # These stay on the device until the next checkpoint, so that no step waits for a GPU.
        self._recent_losses: list[Tensor] = []

    def step(self, batch: Batch) -> None:
        """Learn from one batch."""
        losses = self._model(batch)
        terms = torch.stack(list(losses.values()))
        self._optimiser.step(terms.sum(), rate_share(self.effort.steps, self._earlier_steps))
        self.effort.steps += 1
        self.effort.samples += self._samples_a_step
        self._average.update(self.effort.steps)
        self._loss_names = list(losses)
        self._recent_losses.append(terms.detach())

    def save(self) -> str:
        """Write a checkpoint unless training diverged, and describe the steps since the last."""
        means = torch.stack(self._recent_losses).mean(0)
        if not means.isfinite().all():
            raise TrainingError(
                f"Training the {self.task.name} network diverged. "
                "Run again to resume from the last checkpoint."
            )
        self._checkpoint.save(self.effort)
        self._recent_losses.clear()
        named = zip(self._loss_names, means.tolist(), strict=True)
        losses = " ".join(f"{name} {mean:.3f}" for name, mean in named)
        return f"{self.effort.samples} samples, {losses}"

    def take_average(self, batches: Iterator[Batch]) -> None:
        """Give the task its averaged weights, and let batch normalisation measure them."""
        self._average.apply()
        with torch.no_grad():
            for batch in islice(batches, min(self.effort.steps, _SETTLING_BATCHES)):
                self.task(batch)


def _spend(run: _Run, batches: Iterator[Batch], budget_seconds: float) -> None:
    effort = run.effort
    # The first batch compiles the kernels, which is not training.
    batch = next(batches)
    with ProgressBar(run.task.name, budget_seconds, effort.seconds) as bar:
        saved_seconds = effort.seconds
        step_began = monotonic()
        while effort.seconds < budget_seconds:
            run.step(batch)
            batch = next(batches)
            now = monotonic()
            step_seconds = min(now - step_began, _LONGEST_STEP_SECONDS)
            step_began = now
            # All processes go by the leader's clock, so that they stop at the same step.
            effort.seconds = distributed.from_leader(effort.seconds + step_seconds)
            bar.move_to(effort.seconds)
            is_due = effort.seconds - saved_seconds >= CHECKPOINT_SECONDS
            if is_due or effort.seconds >= budget_seconds:
                status = run.save()
                saved_seconds = effort.seconds
                bar.report(effort.seconds, status)
