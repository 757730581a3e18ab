from dataclasses import replace

import numpy as np
import pytest
import torch

from fs6d_edge.core.geometry import rigid, roll
from fs6d_edge.core.symmetry import Symmetry
from fs6d_edge.export.reference import load_network
from fs6d_edge.networks.detector import cell_pixels
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.training.tasks.detector import DetectorTask
from fs6d_edge.training.tasks.translation import TranslationTask


def test_a_symmetric_equivalent_costs_nothing_more(demo, stock):
    subject = stock.subjects[0]
    flip = roll(np.pi)
    symmetries = np.stack(
        [np.eye(4), rigid(flip, subject.part.centre_m - flip @ subject.part.centre_m)]
    )
    symmetric = Stock(
        [replace(subject, part=replace(subject.part, symmetry=Symmetry(symmetries)))], 4, "cpu"
    )
    plain, aware = (
        TranslationTask(load_network(demo, "translation"), w).eval() for w in (stock, symmetric)
    )
    batch = next(plain.batches(12, seed=0))
    flipped = batch | {"xyz": batch["xyz"] * torch.tensor([-1, -1, 1])}
    with torch.no_grad():
        right = plain.losses(batch)["xyz"].item()
        assert plain.losses(flipped)["xyz"] > 3 * right
        assert aware.losses(flipped)["xyz"].item() == pytest.approx(right, rel=0.05)


def test_the_detectors_loss_is_least_for_the_labelled_boxes(stock):
    class Oracle(torch.nn.Module):
        def forward(self, image):
            return self.logits, self.codes

    box = torch.tensor([60.0, 84.0, 124.0, 132.0])
    table = torch.tensor([[[0, *box, 1.0], [0, 0, 0, 1, 1, 0]]])
    batch = {"image": None, "boxes": table, "labelled": torch.ones(1, 1)}
    x, y = torch.meshgrid(*[cell_pixels(torch.arange(32))] * 2, indexing="xy")
    oracle = Oracle()
    oracle.logits = 4 - ((x - 92) ** 2 + (y - 108) ** 2)[None, None] / 12
    sizes = [torch.full_like(x, np.log(side / 40)) for side in (64, 48)]
    oracle.codes = torch.stack([(92 - x) / 16, (108 - y) / 16, *sizes])[None, None]
    task = DetectorTask(oracle, stock, 384)
    right = task.losses(batch)
    moved = task.losses(batch | {"boxes": table + torch.tensor([0, 24, 0, 24, 0, 0])})
    assert right["boxes"] < 1e-4 and moved["boxes"] > 1
    assert moved["centres"] > 5 * right["centres"]
    assert task.losses(batch | {"boxes": table * 0, "labelled": torch.zeros(1, 1)})["centres"] == 0
