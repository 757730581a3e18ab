import cv2
import numpy as np
import pytest

from fs6d_edge import Camera
from fs6d_edge.core.crop import CropCamera
from fs6d_edge.runtime.cropping import aim_at_box, take_crop
from fs6d_edge.runtime.view import View
from tests.helpers import random_camera, random_ray


def test_a_spot_in_the_crop_turns_back_to_its_place_in_the_frame(rng):
    camera = random_camera(rng)
    size = camera.width * rng.uniform(0.06, 0.35)
    centre = camera.project(random_ray(rng, camera, margin=0.15)[None])[0]
    spot = centre + rng.uniform(-0.15, 0.15, 2) * size
    y, x = np.ogrid[: camera.height, : camera.width]
    glow = 255 * np.exp(-((x - spot[0]) ** 2 + (y - spot[1]) ** 2) / (size / 25) ** 2)
    aimed = aim_at_box(camera, np.concatenate([centre - size / 2, centre + size / 2]))

    rgb = cv2.cvtColor(glow.round().astype(np.uint8), cv2.COLOR_GRAY2RGB)
    crop = take_crop(View(rgb, camera), aimed)[..., 0]

    row, column = (np.indices(crop.shape) * crop).sum((1, 2)) / crop.sum()
    ray = np.linalg.solve(aimed.as_matrix(), [column, row, 1])
    assert np.linalg.norm(camera.project(ray[None])[0] - spot) < size / 1000


def test_shrinking_does_not_alias():
    stripes = np.zeros((2000, 2000, 3), np.uint8)
    stripes[:, ::2] = 255
    camera = Camera.from_field_of_view(50, 2000, 2000)
    crop = take_crop(View(stripes, camera), aim_at_box(camera, np.array([500, 500, 1500, 1500.0])))
    assert crop.mean() == pytest.approx(128, abs=2)
    assert crop.std() < 15


def test_a_box_outside_the_frame_gives_black():
    camera = Camera.from_field_of_view(60, 640, 480)
    aimed = aim_at_box(camera, np.array([900, 100, 1300, 500.0]))
    assert not take_crop(View(np.full((480, 640, 3), 200, np.uint8), camera), aimed).any()


@pytest.mark.filterwarnings("error")
def test_a_crop_that_passes_behind_a_fisheye_is_black_there():
    camera = Camera(200, 200, 320, 240, (0.01, 0, 0, 0), 640, 480, fisheye=True)
    white = np.full((480, 640, 3), 255, np.uint8)
    seen = []
    for degrees in (60, *np.arange(89, 91, 0.05), 120):
        turn = cv2.Rodrigues(np.array([0, -np.radians(degrees), 0]))[0]
        seen.append(take_crop(View(white, camera), CropCamera(turn, 5)).mean())
    assert seen[0] > 200
    assert seen[-1] == 0
