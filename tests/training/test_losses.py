from dataclasses import replace

import numpy as np
import pytest
import torch

from fs6d_edge.core.geometry import rigid, roll
from fs6d_edge.core.symmetry import Symmetry
from fs6d_edge.export.reference import load_network
from fs6d_edge.synthesis.crops import photo_crop
from fs6d_edge.synthesis.world import World
from fs6d_edge.training.photographs import Photographs
from fs6d_edge.training.samples import batches, signed_distance
from fs6d_edge.training.shots import limit, read_shots
from fs6d_edge.training.translation_task import TranslationTask


def test_a_symmetric_equivalent_costs_nothing_more(demo, world):
    subject = world.subjects[0]
    flip = roll(np.pi)
    symmetries = np.stack(
        [np.eye(4), rigid(flip, subject.part.centre_m - flip @ subject.part.centre_m)]
    )
    symmetric = World(
        [replace(subject, part=replace(subject.part, symmetry=Symmetry(symmetries)))], 8, seed=0
    )
    plain, aware = (
        TranslationTask(load_network(demo, "translation"), w).eval() for w in (world, symmetric)
    )
    batch = next(batches(plain.sample, 8, seed=0, workers=0))
    flipped = batch | {"xyz": batch["xyz"] * torch.tensor([-1, -1, 1])}
    with torch.no_grad():
        right = plain.losses(batch)["xyz"].item()
        assert plain.losses(flipped)["xyz"] > 5 * right
        assert aware.losses(flipped)["xyz"].item() == pytest.approx(right, rel=0.01)


def test_the_outline_label_places_an_edge_within_a_pixel(rng):
    edge = rng.uniform(20, 40)
    coverage = np.tile(np.clip(np.arange(64) - edge + 0.5, 0, 1), (64, 1)).astype(np.float32)
    assert np.interp(0, signed_distance(coverage)[32], np.arange(64)) == pytest.approx(
        edge, abs=0.15
    )


def test_photographs_line_up_with_their_labels(demo, demo_dataset, world):
    shots, rng = read_shots([demo_dataset], ["test"], demo.parts), np.random.default_rng(0)
    for shot in shots[:5]:
        rim = Photographs([shot], world.subjects).frame(rng).rims[0][1] * 2 + 0.5
        assert np.allclose([*rim.min(0), *rim.max(0)], shot.frame.truths[0].box, atol=3)
    real = Photographs(shots, world.subjects)
    crops = [photo_crop(world, rng, photo) for photo in real.instances]
    net = load_network(demo, "translation")
    masks = (
        net(
            torch.tensor(np.stack([c.image for c in crops])),
            torch.zeros(len(crops), dtype=torch.long),
        ).maps[:, 4]
        > 0
    )
    labels = np.stack([crop.visible[::2, ::2] > 0.5 for crop in crops])
    assert (masks.numpy() & labels).sum() / (masks.numpy() | labels).sum() > 0.88


def test_shots_are_spread_through_the_recording(demo, demo_dataset):
    shots = limit(read_shots([demo_dataset], ["test"], demo.parts), 4)
    assert [shot.frame.image for shot in shots] == [0, 5, 10, 15]
