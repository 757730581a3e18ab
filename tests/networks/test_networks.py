"""The untrained networks: what they cost, and what they do from the start."""

import math
from functools import cache

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from fs6d_edge.core.detection_frame import DetectorScale
from fs6d_edge.networks.detector import build_detector
from fs6d_edge.networks.in_plane import InPlaneHead
from fs6d_edge.networks.rotation import RotationNet
from fs6d_edge.networks.sizes import SIZES
from fs6d_edge.networks.translation import TranslationNet
from fs6d_edge.synthesis.subject import DEFAULT_DISTANCES

CROP = torch.from_numpy(np.random.default_rng(0).integers(256, size=(1, 128, 128, 3), dtype="u1"))


def gigamacs(net, *inputs):
    with FlopCounterMode(display=False) as counter:
        net.eval()(*inputs)
    return counter.get_total_flops() / 2e9


@cache
def costs(size_name):
    """In GMACs, for a webcam's frame under the default range, and for one crop."""
    size = SIZES[size_name]
    _, furthest = DEFAULT_DISTANCES
    scale = DetectorScale(size.far_part_px * furthest if size.far_part_px else None)
    image = torch.zeros(1, *scale.usual_shape, 3, dtype=torch.uint8)
    return {
        "detector": gigamacs(build_detector(8, size), image),
        "rotation": gigamacs(RotationNet(size), CROP),
        "translation": gigamacs(TranslationNet(30, size), CROP, torch.tensor([4])),
    }


@pytest.mark.parametrize("size_name", ["small", "original"])
def test_networks_keep_to_their_budgets_whatever_the_number_of_objects(size_name):
    assert costs(size_name)["detector"] < 1.25
    assert costs(size_name)["rotation"] < 0.55
    assert costs(size_name)["translation"] < 0.67


def test_the_large_size_costs_under_three_times_the_small():
    for network, small in costs("small").items():
        assert 1.5 * small < costs("large")[network] < 3 * small


def test_each_crop_gets_its_own_objects_maps():
    net = TranslationNet(3, SIZES["small"]).eval()
    together = net(CROP.repeat(2, 1, 1, 1), torch.tensor([2, 0])).maps
    alone = net(CROP, torch.tensor([2])).maps
    assert torch.allclose(together[0], alone[0], atol=1e-4)
    assert not torch.allclose(together[0], together[1], atol=1e-3)


def test_the_untrained_regression_already_reads_a_quarter_turn():
    torch.manual_seed(0)
    template = torch.nn.functional.normalize(torch.randn(1, 16, 8, 8), dim=1)
    query = template.rot90(-1, (2, 3))
    cos, sin = InPlaneHead()(query, template)[0].tolist()
    assert math.degrees(math.atan2(sin, cos)) == pytest.approx(90, abs=15)
