import numpy as np
import pytest
import torch

from fs6d_edge import Fs6dError
from fs6d_edge.core.notes import TrainingRecord
from fs6d_edge.export.reference import load_network
from fs6d_edge.synthesis.tracing.streams import crop_batches
from fs6d_edge.training.preparing.start import Start


def test_room_for_more_objects_changes_nothing_for_the_old_one(demo):
    start, reference = Start.from_bundle(demo, 3), demo.reference.tensors()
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
    tuned = demo.with_notes(training=[TrainingRecord("translation", 1, 100, "CPU", real_frames=50)])
    with pytest.raises(Fs6dError, match="fine-tune again"):
        Start.from_bundle(tuned, 2)


def test_the_base_weights_already_outline_an_object_they_never_saw(stock):
    crops = next(crop_batches(stock, 32, seed=0))
    with torch.no_grad():
        images = torch.tensor(crops["image"].numpy())
        net = Start.from_base(1).translation.eval()
        masks = net(images, torch.zeros(32, dtype=int)).maps[:, 4].numpy() > 0
    truths = crops["visible"].numpy() > 0.5
    assert (masks & truths).sum() / (masks | truths).sum() > 0.6


def test_further_training_goes_on_from_the_samples_so_far(demo):
    records = demo.notes.training
    twice = Start.from_bundle(demo.with_notes(training=records * 2), 1).samples
    assert twice["detector"] == 2 * next(r.samples for r in records if r.network == "detector")
