import numpy as np
import pytest

from fs6d_edge.core.detection_frame import DetectorScale


@pytest.mark.parametrize(
    ("detector_focal", "frame", "camera_focal", "reduced"),
    [
        (384, (480, 640), 600, (320, 416)),
        (384, (2160, 3840), 3600, (224, 416)),  # the same lens gives parts the same size
        (1280, (2160, 3840), 3600, (768, 1376)),  # a far range keeps a 90-pixel part at 32
        (384, (1080, 1920), 400, (512, 928)),  # a fisheye is held to the engine's bounds
        (384, (96, 128), 100, (192, 256)),
        (384, (20, 640), 6000, (64, 64)),
        (None, (480, 640), 600, (240, 320)),
        (None, (2160, 3840), 3600, (208, 368)),
    ],
)
def test_a_frame_is_scaled_to_the_detectors_lens(detector_focal, frame, camera_focal, reduced):
    scale = DetectorScale(detector_focal)
    assert scale.reduce(np.zeros((*frame, 3), np.uint8), camera_focal).shape == (*reduced, 3)
    assert max(reduced) <= scale.greatest_side
