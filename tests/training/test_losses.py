"""The losses are least for the right answer."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from fs6d_edge.core.geometry import roll
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.symmetry import Symmetry
from fs6d_edge.export.stored_networks import load_network
from fs6d_edge.networks.detector import cell_pixels
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.training.losses.boxes import detector_losses
from fs6d_edge.training.tasks.translation import TranslationTask


def with_half_turn_about_z(subject):
    turn = roll(np.pi)
    centre = subject.part.centre_m
    half_turn = Rigid.from_parts(turn, centre - turn @ centre).as_matrix()
    symmetry = Symmetry(np.stack([np.eye(4), half_turn]))
    return replace(subject, part=replace(subject.part, symmetry=symmetry))


@torch.no_grad()
def test_a_symmetric_equivalent_costs_nothing_more(demo, stock):
    net = load_network(demo, "translation")
    symmetric_stock = Stock([with_half_turn_about_z(stock.subjects[0])], 4, "cpu")
    plain = TranslationTask(net, stock).eval()
    aware = TranslationTask(net, symmetric_stock).eval()
    batch = next(plain.batches(12, seed=0))
    turned = batch | {"xyz": batch["xyz"] * torch.tensor([-1, -1, 1])}

    right = plain.losses(batch)["xyz"].item()
    assert plain.losses(turned)["xyz"] > 3 * right
    assert aware.losses(turned)["xyz"].item() == pytest.approx(right, rel=0.05)


def window_with_box(centre_x, centre_y, width, height):
    """A batch of one window, with one box of part 0 in full view, and one empty slot."""
    low = [centre_x - width / 2, centre_y - height / 2]
    high = [centre_x + width / 2, centre_y + height / 2]
    slots = [[0, *low, *high, 1.0], [0, 0, 0, 1, 1, 0]]
    return {"boxes": torch.tensor([slots]), "labelled": torch.ones(1, 1)}


def outputs_for_box(centre_x, centre_y, width, height):
    """The logits and codes of a detector that is sure of one box."""
    line = cell_pixels(torch.arange(32))
    x, y = torch.meshgrid(line, line, indexing="xy")
    logits = 4 - ((x - centre_x) ** 2 + (y - centre_y) ** 2) / 12
    offsets = [(centre_x - x) / 16, (centre_y - y) / 16]
    log_sizes = [torch.full_like(x, np.log(side / 40)) for side in (width, height)]
    return logits[None, None], torch.stack(offsets + log_sizes)[None, None]


def test_the_detectors_loss_is_least_for_the_labelled_boxes():
    logits, codes = outputs_for_box(92, 108, 64, 48)
    right = detector_losses(logits, codes, window_with_box(92, 108, 64, 48))
    moved = detector_losses(logits, codes, window_with_box(92 + 24, 108, 64, 48))
    assert right["boxes"] < 1e-4
    assert moved["boxes"] > 1
    assert moved["centres"] > 5 * right["centres"]


def test_a_part_that_is_not_labelled_costs_the_detector_nothing():
    logits, codes = outputs_for_box(92, 108, 64, 48)
    unlabelled = {"boxes": torch.zeros(1, 2, 6), "labelled": torch.zeros(1, 1)}
    assert detector_losses(logits, codes, unlabelled)["centres"] == 0
