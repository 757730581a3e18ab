"""All that a killed run needs to go on, in one file."""

from dataclasses import asdict, dataclass
from io import BytesIO
from pathlib import Path

import torch
from torch import nn

from fs6d_edge.core.errors import TrainingError, brief
from fs6d_edge.core.files import atomic
from fs6d_edge.training.loop import distributed, ranks
from fs6d_edge.training.loop.hardware import device
from fs6d_edge.training.loop.optimiser import Optimiser
from fs6d_edge.training.loop.schedule import Average


@dataclass
class Effort:
    """How much training a network had."""

    seconds: float = 0.0
    samples: int = 0
    steps: int = 0


@dataclass(frozen=True)
class Checkpoint:
    """The state of one network's training, and where the leading process keeps it."""

    path: Path
    task: nn.Module
    optimiser: Optimiser
    average: Average

    def save(self, effort: Effort) -> None:
        """Write it atomically, with how much training it stands for."""
        if not ranks.is_leader():
            return
        state = {
            "task": self.task.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "average": self.average.means,
            "effort": asdict(effort),
        }
        with atomic(self.path) as scratch:
            torch.save(state, scratch)

    def resume(self) -> Effort:
        """Load what was saved, and return its effort, which is zero if nothing was."""
        exists = ranks.is_leader() and self.path.exists()
        saved = distributed.from_leader(self.path.read_bytes() if exists else None)
        if saved is None:
            return Effort()
        try:
            state = torch.load(BytesIO(saved), map_location=device(), weights_only=True)
            self.task.load_state_dict(state["task"])
            self.optimiser.load_state_dict(state["optimiser"])
            self.average.restore(state["average"])
            return Effort(**state["effort"])
        except Exception as error:  # torch raises a different type for each kind of damage
            raise TrainingError(
                f"Checkpoint {self.path} is damaged ({brief(error)}). "
                "Delete it to train that network again."
            ) from error
