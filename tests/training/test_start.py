"""The networks that onboarding starts from."""

import numpy as np
import pytest
import torch

from fs6d_edge import Fs6dError
from fs6d_edge.core.graphs import MASK
from fs6d_edge.core.notes import TrainingRecord
from fs6d_edge.export.stored_networks import load_network
from fs6d_edge.synthesis.tracing.streams import crop_batches
from fs6d_edge.training.loop.train import train
from fs6d_edge.training.preparing.start import InitialNetworks
from fs6d_edge.training.tasks.translation import TranslationTask


@torch.no_grad()
def test_room_for_more_objects_changes_nothing_for_the_old_one(demo):
    start = InitialNetworks.from_bundle(demo, objects=3)
    reference = demo.reference

    translation = start.translation.eval()
    geometry = translation(torch.tensor(reference.crops), torch.tensor(reference.object_index))
    assert np.allclose(geometry.maps, reference.maps, atol=1e-3)

    image = torch.tensor(reference.image)
    old_outputs = load_network(demo, "detector")(image)
    new_outputs = start.detector.eval()(image)
    for old, new in zip(old_outputs, new_outputs, strict=True):
        assert new.shape[1] == 3
        assert torch.allclose(new[:, :1], old, atol=1e-4)


def test_adding_to_a_fine_tuned_bundle_is_refused(demo):
    tuned = demo.with_notes(training=[TrainingRecord("translation", 1, 100, "CPU", real_frames=50)])
    with pytest.raises(Fs6dError, match="fine-tune again"):
        InitialNetworks.from_bundle(tuned, objects=2)


def test_the_base_weights_learn_a_new_objects_mask_in_a_few_steps(stock, a_second_a_step, tmp_path):
    start = InitialNetworks.from_base(objects=1)
    task = TranslationTask(start.translation, stock, None, start.rotation.viewpoint)
    effort = train(task, 12 / 60, tmp_path / "translation.pt")
    assert effort.steps == 12

    crops = next(crop_batches(stock, 32, seed=99))
    with torch.no_grad():
        geometry = task.net(torch.tensor(crops["image"].numpy()), torch.zeros(32, dtype=int))
    masks = geometry.maps[:, MASK].numpy() > 0
    truths = crops["visible"].numpy() > 0.5
    assert (masks & truths).sum() / (masks | truths).sum() > 0.5


def test_further_training_goes_on_from_the_samples_so_far(demo):
    records = (
        TrainingRecord("detector", minutes=1, samples=100, device="CPU"),
        TrainingRecord("translation", minutes=1, samples=70, device="CPU"),
        TrainingRecord("detector", minutes=1, samples=20, device="CPU"),
    )
    start = InitialNetworks.from_bundle(demo.with_notes(training=records), objects=1)
    assert start.samples == {"detector": 120, "translation": 70}
