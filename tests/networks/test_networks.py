import math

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

CROP = torch.randint(
    256, (1, 128, 128, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0)
)


def gigamacs(net, *inputs):
    with FlopCounterMode(display=False) as counter:
        net.eval()(*inputs)
    return counter.get_total_flops() / 2e9


def costs(name):
    """Of a webcam's frame under the default range: the detector, then the two pose networks."""
    size = SIZES[name]
    scale = DetectorScale(size.far_part_px and size.far_part_px * DEFAULT_DISTANCES[1])
    image = torch.zeros(1, *scale.usual_shape, 3, dtype=torch.uint8)
    return [
        gigamacs(build_detector(8, size), image),
        gigamacs(RotationNet(size), CROP),
        gigamacs(TranslationNet(30, size), CROP, torch.tensor([4])),
    ]


@pytest.mark.parametrize("name", ["small", "original"])
def test_networks_keep_to_their_budgets_whatever_the_number_of_objects(name):
    assert (np.array(costs(name)) < [1.25, 0.55, 0.67]).all()


def test_the_large_size_costs_under_three_times_the_small():
    ratios = np.divide(costs("large"), costs("small"))
    assert (ratios > 1.5).all() and (ratios < 3).all()


def test_each_crop_gets_its_own_objects_maps():
    net = TranslationNet(3, SIZES["small"]).eval()
    together = net(CROP.repeat(2, 1, 1, 1), torch.tensor([2, 0])).maps
    assert torch.allclose(together[0], net(CROP, torch.tensor([2])).maps[0], atol=1e-4)
    assert not torch.allclose(together[0], together[1], atol=1e-3)


def test_the_untrained_regression_already_reads_a_quarter_turn():
    torch.manual_seed(0)
    template = torch.nn.functional.normalize(torch.randn(1, 16, 8, 8), dim=1)
    cos, sin = InPlaneHead()(template.rot90(-1, (2, 3)), template)[0].tolist()
    assert math.degrees(math.atan2(sin, cos)) == pytest.approx(90, abs=15)
