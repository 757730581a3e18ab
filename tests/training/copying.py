"""A task small enough to train in an instant. As a program, it is for torchrun."""

import itertools
import sys
from pathlib import Path

import torch

from fs6d_edge.training.loop import ranks
from fs6d_edge.training.loop import train as loop
from fs6d_edge.training.loop.task import Task

# The fewest for which the optimiser uses Muon.
CHANNELS = 48


class Copying(Task):
    """Learns to give back its input, and keeps each step's loss."""

    name = "copying"
    batch_size = 8
    rate = 0.02

    def __init__(self, die_at=None, scale=1.0):
        super().__init__()
        self.net = torch.nn.Conv2d(CHANNELS, CHANNELS, 1)
        self.die_at = die_at
        self.scale = scale
        self.seen = []

    def batches(self, size, seed):
        generator = torch.Generator().manual_seed(seed)
        while True:
            yield {"x": torch.randn(size, CHANNELS, 2, 2, generator=generator)}

    def losses(self, batch):
        if len(self.seen) == self.die_at:
            raise KeyboardInterrupt
        loss = (self.net(batch["x"]) - batch["x"]).square().mean() * self.scale
        if torch.is_grad_enabled():
            self.seen.append(loss.item())
        return {"copy": loss}


def train_and_resume(root):
    """The follower's clock runs fast, and it has no checkpoint of its own."""
    loop.monotonic = itertools.count(step=1 if ranks.is_leader() else 3).__next__
    folder = root / str(ranks.rank())
    folder.mkdir()
    loop.train(Copying(), 0.5, folder / "copying.pt")
    task = Copying()
    effort = loop.train(task, 1, folder / "copying.pt")
    end = {"weight": task.net.weight, "seen": task.seen, "samples": effort.samples}
    torch.save(end, folder / "end.pt")


if __name__ == "__main__":
    train_and_resume(Path(sys.argv[1]))
