import numpy as np
import pytest

from fs6d_edge import Camera, Fs6dError

YAML = """%YAML:1.0
---
image_width: 640
image_height: 480
camera_matrix: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 6.e+02, 0., 321.5, 0., 610., 240., 0., 0., 1. ]
distortion_coefficients: !!opencv-matrix
   rows: 5
   cols: 1
   dt: d
   data: [ -0.25, 0.125, 0., 0., 0. ]
"""
JSON = '{"cx": 321.5, "cy": 240,\n"fx": 6e2, "fy": 610, "width": 640, "height": 480}'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "text", "lens"), [("c.yaml", YAML, (-0.25, 0.125, 0, 0, 0)), ("c.json", JSON, ())]
)
def test_calibrations_load_however_they_were_saved(tmp_path, name, text, lens, encoding, newline):
    (tmp_path / name).write_text(text, encoding=encoding, newline=newline)
    assert Camera.load(tmp_path / name) == Camera(600, 610, 321.5, 240, lens, 640, 480)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("c.yaml", "", "damaged"),
        ("c.yaml", YAML[:150], "damaged"),
        ("c.yaml", YAML.replace("camera_matrix", "other"), "camera_matrix"),
        ("c.yaml", YAML + "distortion_model: equidistant\n", "equidistant"),
        ("c.yaml", YAML + "fisheye_model: 1\n", "fisheye"),
        ("c.json", '{"fx": 600}', "fy, cx, cy"),
        ("c.json", JSON.replace("6e2", "0.9"), "in pixels"),
        ("c.json", JSON.replace("{", '{"dist": [0.3], '), "lens model"),
    ],
)
def test_a_bad_calibration_names_its_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(Fs6dError, match=cause):
        Camera.load(tmp_path / name)


def test_another_resolution_is_scaled_and_another_shape_refused():
    camera, point = (
        Camera(600, 610, 321.5, 240, (-0.2, 0, 0, 0), 640, 480),
        np.array([[0.2, -0.1, 1]]),
    )
    assert np.allclose(camera.for_frame(1280, 960).project(point), camera.project(point) * 2 + 0.5)
    with pytest.raises(Fs6dError, match="another shape"):
        camera.for_frame(1280, 720)


@pytest.mark.parametrize("size", [(320, 240), (1280, 960), (1920, 1080)])
def test_a_calibration_without_a_size_refuses_a_frame_that_it_cannot_be_for(size):
    with pytest.raises(Fs6dError, match="width and height"):
        Camera(600, 600, 320, 240).for_frame(*size)
