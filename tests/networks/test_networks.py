import math

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from fs6d_edge.networks.detector import Detector
from fs6d_edge.networks.in_plane import InPlaneHead
from fs6d_edge.networks.rotation import RotationNet
from fs6d_edge.networks.translation import TranslationNet

CROP = torch.randint(
    256, (1, 128, 128, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0)
)


@pytest.mark.parametrize(
    ("make", "inputs", "gmac"),
    [
        (lambda: Detector(8), [torch.zeros(1, 240, 320, 3, dtype=torch.uint8)], 1.25),
        (RotationNet, [CROP], 0.55),
        (lambda: TranslationNet(30), [CROP, torch.tensor([4])], 0.65),
    ],
)
def test_networks_keep_to_their_budgets_whatever_the_number_of_objects(make, inputs, gmac):
    with FlopCounterMode(display=False) as counter:
        make().eval()(*inputs)
    assert counter.get_total_flops() / 2e9 < gmac


def test_each_crop_gets_its_own_objects_maps():
    net = TranslationNet(3).eval()
    together = net(CROP.repeat(2, 1, 1, 1), torch.tensor([2, 0])).maps
    assert torch.allclose(together[0], net(CROP, torch.tensor([2])).maps[0], atol=1e-4)
    assert not torch.allclose(together[0], together[1], atol=1e-3)


def test_the_untrained_regression_already_reads_a_quarter_turn():
    torch.manual_seed(0)
    template = torch.nn.functional.normalize(torch.randn(1, 16, 8, 8), dim=1)
    cos, sin = InPlaneHead()(template.rot90(-1, (2, 3)), template)[0].tolist()
    assert math.degrees(math.atan2(sin, cos)) == pytest.approx(90, abs=15)
