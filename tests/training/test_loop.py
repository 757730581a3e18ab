"""The training loop, on a clock by which each step takes a second."""

import subprocess
import sys

import numpy as np
import pytest
import torch

from fs6d_edge import Fs6dError
from fs6d_edge.training.loop.checkpoint import Effort
from fs6d_edge.training.loop.train import train
from tests.training import copying
from tests.training.copying import Copying

pytestmark = pytest.mark.usefixtures("a_second_a_step")


@pytest.fixture
def checkpoint(tmp_path):
    return tmp_path / "copying.pt"


def test_training_learns_and_stops_at_its_budget(checkpoint):
    task = Copying()
    assert train(task, 3, checkpoint) == Effort(seconds=180, samples=180 * 8, steps=180)
    assert task.seen[-1] < task.seen[0] / 20


def test_a_killed_run_resumes_from_its_last_checkpoint(checkpoint):
    killed = Copying(die_at=100)
    with pytest.raises(KeyboardInterrupt):
        train(killed, 3, checkpoint)
    resumed = Copying()
    assert train(resumed, 3, checkpoint).seconds == 180
    assert len(resumed.seen) == 90
    assert resumed.seen[0] < killed.seen[0] / 5


def test_the_task_is_left_with_weights_better_than_its_last_step(checkpoint):
    task = Copying()
    train(task, 3, checkpoint)
    last = np.mean(task.seen[-10:])
    assert task.losses(next(task.batches(64, seed=1)))["copy"] < last / 2


def test_a_run_does_not_depend_on_its_budget(tmp_path):
    def losses_in(minutes):
        torch.manual_seed(0)
        task = Copying()
        train(task, minutes, tmp_path / f"{minutes}.pt")
        return task.seen

    assert losses_in(1) == losses_in(2)[:60]


def test_divergence_is_an_error_that_spares_the_checkpoint(checkpoint):
    train(Copying(), 0.5, checkpoint)
    good = checkpoint.read_bytes()
    with pytest.raises(Fs6dError, match="diverged"):
        train(Copying(scale=np.nan), 2, checkpoint)
    assert checkpoint.read_bytes() == good


def test_a_damaged_checkpoint_is_named(checkpoint):
    checkpoint.write_text("junk")
    with pytest.raises(Fs6dError, match=r"copying\.pt is damaged"):
        train(Copying(), 1, checkpoint)


def test_training_learns_without_bf16(checkpoint, monkeypatch):
    monkeypatch.setattr("fs6d_edge.training.loop.muon.has_bf16", lambda: False)
    task = Copying()
    train(task, 3, checkpoint)
    assert task.seen[-1] < task.seen[0] / 20


def test_two_processes_train_one_network_on_different_samples_and_resume(tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--master-addr", "127.0.0.1"]
    command = [*torchrun, "--nproc-per-node", "2", copying.__file__, tmp_path]
    subprocess.run(command, check=True, timeout=300)

    leader = torch.load(tmp_path / "0/end.pt")
    follower = torch.load(tmp_path / "1/end.pt")
    assert torch.equal(leader["weight"], follower["weight"])
    assert leader["seen"] != follower["seen"]
    assert len(leader["seen"]) == len(follower["seen"]) == 30
    assert leader["samples"] == 60 * 8 * 2
    assert not (tmp_path / "1/copying.pt").exists()
