import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from fs6d_edge import Fs6dError
from fs6d_edge.training.loop import train as loop


class Copying(loop.Task):
    name, batch_size, rate = "copying", 8, 0.02

    def __init__(self, die_at=None, scale=1.0):
        super().__init__()
        self.net, self.die_at, self.scale, self.seen = torch.nn.Conv2d(48, 48, 1), die_at, scale, []

    def batches(self, size, seed):
        generator = torch.Generator().manual_seed(seed)
        while True:
            yield {"x": torch.randn(size, 48, 2, 2, generator=generator)}

    def losses(self, batch):
        if len(self.seen) == self.die_at:
            raise KeyboardInterrupt
        loss = (self.net(batch["x"]) - batch["x"]).square().mean() * self.scale
        if torch.is_grad_enabled():
            self.seen.append(loss.item())
        return {"copy": loss}


@pytest.fixture(autouse=True)
def a_second_a_step(monkeypatch):
    monkeypatch.setattr(loop, "monotonic", iter(range(10**6)).__next__)


def test_training_learns_and_stops_at_its_budget(tmp_path):
    task = Copying()
    assert loop.train(task, 3, tmp_path / "c.pt") == loop.Effort(180, 180 * 8, 180)
    assert task.seen[-1] < task.seen[0] / 20


def test_a_killed_run_resumes_from_its_last_checkpoint(tmp_path):
    first, second = Copying(die_at=100), Copying()
    with pytest.raises(KeyboardInterrupt):
        loop.train(first, 3, tmp_path / "c.pt")
    assert loop.train(second, 3, tmp_path / "c.pt").seconds == 180
    assert len(second.seen) == 90 and second.seen[0] < first.seen[0] / 5


def test_the_task_is_left_with_weights_better_than_its_last_step(tmp_path):
    task = Copying()
    loop.train(task, 3, tmp_path / "c.pt")
    last = np.mean(task.seen[-10:])
    assert task.losses(next(task.batches(64, 1)))["copy"] < last / 2


def test_a_run_does_not_depend_on_its_budget(tmp_path):
    runs = []
    for minutes in (1, 2):
        torch.manual_seed(0)
        runs.append(Copying())
        loop.train(runs[-1], minutes, tmp_path / f"{minutes}.pt")
    assert runs[0].seen == runs[1].seen[:60]


def test_divergence_is_an_error_that_spares_the_checkpoint(tmp_path):
    loop.train(Copying(), 0.5, tmp_path / "c.pt")
    good = (tmp_path / "c.pt").read_bytes()
    with pytest.raises(Fs6dError, match="diverged"):
        loop.train(Copying(scale=np.nan), 2, tmp_path / "c.pt")
    assert (tmp_path / "c.pt").read_bytes() == good


def test_a_damaged_checkpoint_is_named(tmp_path):
    (tmp_path / "c.pt").write_text("junk")
    with pytest.raises(Fs6dError, match=r"c\.pt is damaged"):
        loop.train(Copying(), 1, tmp_path / "c.pt")


def test_training_learns_without_bf16(tmp_path, monkeypatch):
    monkeypatch.setattr("fs6d_edge.training.loop.optimiser.has_bf16", lambda: False)
    task = Copying()
    loop.train(task, 3, tmp_path / "c.pt")
    assert task.seen[-1] < task.seen[0] / 20


RANK_PROGRAM = """
import itertools, sys, torch
from pathlib import Path
from fs6d_edge.training.loop import train as loop
from fs6d_edge.training.loop import ranks
from tests.training.test_loop import Copying

# The follower's clock runs fast, and it has no checkpoint of its own.
loop.monotonic = itertools.count(step=1 + 2 * ranks.rank()).__next__
folder = Path(sys.argv[1]) / str(ranks.rank())
folder.mkdir()
loop.train(Copying(), 0.5, folder / "c.pt")
task = Copying()
effort = loop.train(task, 1, folder / "c.pt")
torch.save([task.net.weight, task.seen, effort.samples], folder / "end.pt")
"""


def test_two_processes_train_one_network_on_different_samples_and_resume(tmp_path):
    launch = ["-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    program = ["--no-python", sys.executable, "-c", RANK_PROGRAM, tmp_path]
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, *launch, *program], check=True, timeout=300, cwd=root)
    (a, seen_a, samples), (b, seen_b, _) = (torch.load(tmp_path / f"{n}/end.pt") for n in "01")
    assert torch.equal(a, b) and seen_a != seen_b
    assert len(seen_a) == len(seen_b) == 30 and samples == 60 * 8 * 2
    assert not (tmp_path / "1/c.pt").exists()
