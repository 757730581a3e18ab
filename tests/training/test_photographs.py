"""Labelled photographs, through the same kernels as rendered pictures."""

import numpy as np
import pytest
import torch

from fs6d_edge.core.graphs import MASK, XYZ
from fs6d_edge.export.graph_modules import DetectorGraph
from fs6d_edge.export.stored_networks import load_network
from fs6d_edge.runtime.detection import overlap
from fs6d_edge.synthesis.tracing.streams import Real, crop_batches, window_batches
from fs6d_edge.synthesis.tracing.windows import HIGH, LOW, VISIBLE
from fs6d_edge.training.photographs.pool import Photographs
from fs6d_edge.training.photographs.shots import limit, read_shots
from fs6d_edge.training.photographs.sources import real_crops, real_windows


@pytest.fixture(scope="module")
def photographs(demo, demo_dataset, stock):
    shots = read_shots([demo_dataset], ["test"], demo.parts)
    return Photographs(shots, stock.subjects, demo.detector_scale)


def test_crops_of_photographs_line_up_with_their_labels(demo, stock, photographs):
    only = Real(real_crops(photographs, stock).source, share=1.0)
    crops = next(crop_batches(stock, 32, 0, only))
    with torch.no_grad():
        images = torch.tensor(crops["image"].numpy())
        maps = load_network(demo, "translation")(images, torch.zeros(32, dtype=int)).maps.numpy()
    masks = maps[:, MASK] > 0
    labels = crops["visible"].numpy() > 0.5
    assert np.median((masks & labels).sum((1, 2)) / (masks | labels).sum((1, 2))) > 0.88
    errors = np.abs(maps[:, XYZ].transpose(0, 2, 3, 1) - crops["xyz"].numpy())[labels]
    assert np.median(errors) < 0.03


def test_windows_of_photographs_line_up_with_their_boxes(demo, stock, photographs):
    only = Real(real_windows(photographs, stock).source, share=1.0)
    windows = next(window_batches(stock, demo.detector_scale.typical_focal_px, 16, 0, only))
    detector = DetectorGraph(load_network(demo, "detector"))
    overlaps = []
    for image, table in zip(windows["image"].numpy(), windows["boxes"].numpy(), strict=True):
        if table[0, VISIBLE] > 0.9:
            (detections,) = detector(torch.tensor(image[None]))
            _score, _object, *found = detections[0].tolist()
            labelled = np.concatenate([table[0, LOW], table[0, HIGH]])
            overlaps.append(overlap(np.array(found), labelled))
    assert len(overlaps) >= 6
    assert np.median(overlaps) > 0.8


def test_shots_are_spread_through_the_recording(demo, demo_dataset):
    shots = limit(read_shots([demo_dataset], ["test"], demo.parts), 4)
    assert [shot.frame.image for shot in shots] == [0, 5, 10, 15]
