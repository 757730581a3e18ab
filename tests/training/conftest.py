import itertools

import pytest


@pytest.fixture
def a_second_a_step(monkeypatch):
    """Makes a budget in minutes a number of steps, the same on any machine however busy."""
    import torch

    monkeypatch.setattr("fs6d_edge.training.loop.train.monotonic", itertools.count().__next__)
    torch.manual_seed(0)


@pytest.fixture
def quick_finish(monkeypatch):
    """Shrinks what `trial_frames` does not: the codebook, and the sample for the graphs' checks."""
    monkeypatch.setattr("fs6d_edge.training.finishing.assembly.VIEWS", 300)
    monkeypatch.setattr("fs6d_edge.training.finishing.graph_checks.SAMPLE_BATCHES", 1)
