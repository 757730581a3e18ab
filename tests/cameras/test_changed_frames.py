"""Frames that were cut, binned, scaled or rectified after calibration."""

import json
from pathlib import Path

import numpy as np
import pytest

from fs6d_edge import DEMO_BUNDLE, Camera, Fs6dError, PoseEstimator
from fs6d_edge.cameras.lenses import Lenses
from fs6d_edge.cameras.sources import open_source
from fs6d_edge.core.images import read_image

CASES = Path(__file__).parents[1] / "fixtures/cameras"
TRUE_POSITION = [0.0105, 0.0281, 0.4916]
LENS = Camera(600, 610, 321.5, 240, (-0.2, 0, 0, 0), 640, 480, projection=(550, 560, 318, 242))
POINT = np.array([[0.2, -0.1, 1]])


def camera_for(picture, calibration, **said):
    lenses = Lenses(Camera.load(CASES / calibration), **said)
    return lenses.camera(open_source(str(CASES / picture)), (640, 480))


@pytest.mark.parametrize(
    ("calibration", "said"),
    [
        ("roi.yaml", {}),
        ("image_size.json", {"resized": True}),
        ("cameraParameters.xml", {"resized": True}),
    ],
)
def test_what_was_done_to_the_frame_gives_its_true_camera(camera, calibration, said):
    found = camera_for("frame.jpg", calibration, **said)
    assert np.allclose(found.K, camera.K)
    assert (found.width, found.height) == (640, 480)


def test_run_gives_the_true_position_in_a_rectified_frame(cli_here):
    inputs = ["--input", CASES / "rectified.jpg", "--intrinsics", CASES / "rect.yaml"]
    done = cli_here("run", *inputs, "--rectified", "--output", "-")
    (pose,) = json.loads(done.stdout)["poses"]
    assert np.linalg.norm(np.array(pose["T_camera_object"])[:3, 3] - TRUE_POSITION) < 0.005


def test_the_estimator_refuses_a_cut_frame_until_it_is_told(camera):
    rgb = read_image(CASES / "frame.jpg")[60:420, 100:580]
    estimator = PoseEstimator(DEMO_BUNDLE, camera, backend="cpu")
    with pytest.raises(Fs6dError, match=r"640×480 and the frame is 480×360.*Camera.cropped"):
        estimator.estimate(rgb)
    estimator.camera = camera.cropped(100, 60, 480, 360)
    (pose,) = estimator.estimate(rgb)
    assert np.linalg.norm(pose.T_camera_object[:3, 3] - TRUE_POSITION) < 0.005


@pytest.mark.parametrize(
    ("calibration", "cause"),
    [
        ("image_size.json", "800×600 and the frame is 640×480.*--resized"),
        ("cameraParameters.xml", "800×600 and the frame is 640×480.*--resized"),
        ("binned.yaml", "already allow for its binning"),
        ("rect.yaml", "--raw or --rectified"),
    ],
)
def test_nothing_is_guessed(calibration, cause):
    with pytest.raises(Fs6dError, match=cause):
        camera_for("frame.jpg", calibration)


def test_raw_frames_keep_the_lens():
    found = camera_for("frame.jpg", "rect.yaml", rectified=False)
    assert (found.fx, found.distortion[0]) == (520, -0.3)


def test_a_window_is_cut_and_then_binned(tmp_path):
    text = (CASES / "roi.yaml").read_text().replace("binning_x: 0", "binning_x: 2")
    (tmp_path / "c.yaml").write_text(text.replace("binning_y: 0", "binning_y: 4"))
    found = Camera.load(tmp_path / "c.yaml")
    assert (found.fx, found.fy, found.cx, found.cy) == (300, 150, 159.5, 59.5)
    assert (found.width, found.height, found.has_two_matrices) == (320, 120, False)


@pytest.mark.parametrize(
    "size",
    [
        {"resolution": "800x600"},
        {"img_size": {"width": 800, "height": 600}},
        {"image_shape": [600, 800, 3]},
        {"w": 800, "h": 600},
        {"frame_width": 800, "frame_height": 600},
    ],
)
def test_a_size_is_found_under_other_keys(tmp_path, size):
    (tmp_path / "c.json").write_text(json.dumps({"fx": 750, "fy": 750, "cx": 4, "cy": 3} | size))
    found = Camera.load(tmp_path / "c.json")
    assert (found.width, found.height) == (800, 600)


def test_raw_and_rectified_pixels_follow_a_resize_and_a_crop(tmp_path):
    LENS.cropped(40, 20, 400, 300).resized(800, 600).save(tmp_path / "c.yaml")
    changed = Camera.load(tmp_path / "c.yaml")
    for after, before in ((changed, LENS), (changed.rectified(), LENS.rectified())):
        assert np.allclose(after.project(POINT), (before.project(POINT) - (40, 20)) * 2 + 0.5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda: LENS.resized(1280, 720), "another shape"),
        (lambda: LENS.cropped(400, 0, 320, 240), "not inside"),
        (lambda: Camera(600, 600, 320, 240).resized(320, 240), "has no size"),
        (lambda: Lenses(resized=True), "--intrinsics"),
    ],
)
def test_a_change_that_cannot_be_is_refused(change, cause):
    with pytest.raises(Fs6dError, match=cause):
        change()
