from dataclasses import replace

import numpy as np
import pytest
import torch

from fs6d_edge import Fs6dError
from fs6d_edge.export.reference import load_network
from fs6d_edge.networks.detector import Detector
from fs6d_edge.synthesis.crops import rendered_crop
from fs6d_edge.synthesis.world import World
from fs6d_edge.training.base.detector_task import AnySolidTask
from fs6d_edge.training.base.pose_task import AnyShapeTask
from fs6d_edge.training.base.shapes import procedural_subjects
from fs6d_edge.training.samples import batches
from fs6d_edge.training.start import Start


def test_room_for_more_objects_changes_nothing_for_the_old_one(demo):
    start, reference = Start.from_bundle(demo, 3), demo.arrays("reference")
    crops, objects, image = (torch.tensor(reference[n]) for n in ("crops", "object_index", "image"))
    with torch.no_grad():
        assert np.allclose(
            start.translation.eval()(crops, objects).maps, reference["maps"], atol=1e-3
        )
        pairs = zip(
            start.detector.eval()(image), load_network(demo, "detector")(image), strict=True
        )
        for new, old in pairs:
            assert new.shape[1] == 3 and torch.allclose(new[:, :1], old, atol=1e-4)


def test_adding_to_a_fine_tuned_bundle_is_refused(demo):
    tuned = demo.with_notes(training=[{"network": "translation", "real_frames": 50}])
    with pytest.raises(Fs6dError, match="fine-tune again"):
        Start.from_bundle(tuned, 2)


def test_the_base_weights_already_outline_and_box_an_object_they_never_saw(world, clip):
    start, rng = Start.from_base(2), np.random.default_rng(0)
    crops = [rendered_crop(world, rng, 0) for _ in range(24)]
    with torch.no_grad():
        images = torch.tensor(np.stack([crop.image for crop in crops]))
        masks = start.translation.eval()(images, torch.ones(24, dtype=int)).maps[:, 4].numpy() > 0
        logits = start.detector.eval()(torch.tensor(clip[15][None, ::2, ::2].copy()))[0]
    truths = np.stack([crop.visible[::2, ::2] > 0.5 for crop in crops])
    assert (masks & truths).sum() / (masks | truths).sum() > 0.6
    assert logits[0, 1, 13:19, 26:31].max() > logits[0, 1].quantile(0.98)


def test_base_training_takes_a_step_on_each_task():
    world, start = World(procedural_subjects(3, seed=1), 8, 0), Start.from_base(1)
    tasks = (
        AnyShapeTask(start.translation, start.rotation, world),
        AnySolidTask(Detector(25), world),
    )
    for task in tasks:
        sum(task(next(batches(task.sample, 2, 0, 0))).values()).backward()
        gradients = [p.grad for p in task.parameters() if p.grad is not None]
        assert len(gradients) > 20 and all(g.isfinite().all() for g in gradients)


def test_a_part_with_an_up_axis_mostly_stands(world):
    standing, rng = (
        World([replace(world.subjects[0], up=(0, 0, 1))], 48, 0),
        np.random.default_rng(0),
    )
    ups = np.array([rendered_crop(standing, rng, 0).R[:, 2] for _ in range(100)])
    assert 0.75 < ((ups[:, 1] < 0) & (ups[:, 2] < 0.15)).mean() < 0.97
