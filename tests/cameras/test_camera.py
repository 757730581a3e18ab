import numpy as np
import pytest

from fs6d_edge import Camera, Fs6dError
from tests.helpers import mutations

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
ROS = """image_width: 640
image_height: 480
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.25, 1.25e-1, 0, 0, 0]}
camera_matrix: {rows: 3, cols: 3, data: [6e2, 0, 321.5, 0, 610, 240, 0, 0, 1]}
projection_matrix: {rows: 3, cols: 4, data: [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0]}
"""
ROS_TOPIC = """height: 480
width: 640
distortion_model: "plumb_bob"
d: [-0.25, 0.125, 0.0, 0.0, 0.0]
k: [600.0, 0.0, 321.5, 0.0, 610.0, 240.0, 0.0, 0.0, 1.0]
roi: {height: 0, width: 0}
---
"""
XML = """<?xml version="1.0"?>
<opencv_storage><image_width>640</image_width><image_height>480</image_height>
<camera_matrix type_id="opencv-matrix"><rows>3</rows><cols>3</cols><dt>d</dt>
  <data>600. 0. 321.5 0. 610. 240.
    0. 0. 1.</data></camera_matrix>
<distortion_coefficients type_id="opencv-nd-matrix"><sizes>5</sizes><dt>d</dt>
  <data>-0.25 0.125 0. 0. 0.</data></distortion_coefficients></opencv_storage>
"""
LENS = (-0.25, 0.125, 0, 0, 0)
OPENCV_5 = YAML.replace("%YAML:1.0", "%YAML 1.2")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "text", "lens"),
    [
        *(("c.yaml", text, LENS) for text in (YAML, OPENCV_5, ROS, ROS_TOPIC)),
        ("C.XML", XML, LENS),
        ("c.json", JSON, ()),
    ],
)
def test_calibrations_load_however_they_were_saved(tmp_path, name, text, lens, encoding, newline):
    (tmp_path / name).write_text(text, encoding=encoding, newline=newline)
    assert Camera.load(tmp_path / name) == Camera(600, 610, 321.5, 240, lens, 640, 480)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("c.yaml", "", "needs camera_matrix"),
        ("c.yaml", YAML[:150], "damaged"),
        ("c.yaml", YAML.replace("camera_matrix", "other"), "camera_matrix"),
        ("c.yaml", YAML + "distortion_model: double_sphere\n", "double_sphere"),
        ("c.yaml", YAML + "fisheye_model: 1\n", "4 for a fisheye"),
        ("c.yaml", YAML.replace("0.125, 0., ", "0.125, "), "fisheye's or a pinhole's"),
        ("c.txt", "600,5 0 320\n0 600 240\n0 0 1", "decimal marks"),
        ("c.txt", "600 0 0\n0 600 0\n320 240 1", "camera matrix must be"),
        ("c.json", '{"fx": 600}', "fx, fy, cx and cy"),
        ("c.json", JSON.replace("6e2", "0.9"), "in pixels"),
        ("c.json", JSON.replace("{", '{"dist": [0.3], '), "fit no lens model"),
    ],
)
def test_a_bad_calibration_names_its_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(Fs6dError, match=cause):
        Camera.load(tmp_path / name)


def test_a_distortion_is_taken_as_opencv_gives_it():
    K = np.array([[600, 0, 321.5], [0, 610, 240], [0, 0, 1]])
    for lens in (np.array(LENS), np.array([LENS]), np.array([LENS]).T, list(LENS)):
        assert Camera.from_matrix(K, lens) == Camera(600, 610, 321.5, 240, LENS)
    assert Camera.from_matrix(K, None).distortion == ()


@pytest.mark.parametrize("size", [(320, 240), (800, 600), (848, 480), (1280, 960), (1920, 1080)])
def test_a_calibration_without_a_size_refuses_a_frame_that_it_cannot_be_for(size):
    with pytest.raises(Fs6dError, match="width and height"):
        Camera(600, 600, 320, 240).for_frame(*size)


@pytest.mark.parametrize(
    "text",
    [
        "600 0 320\n0 610 240\n0 0 1\n",
        "# K\n6e2, 0, 320\r\n0, 610, 240\r\n0, 0, 1",
        "[[600. 0. 320.]\n [0. 610. 240.]\n [0. 0. 1.]]",
    ],
)
def test_a_matrix_as_text_is_an_ideal_camera(tmp_path, text):
    (tmp_path / "K.txt").write_text(text)
    assert Camera.load(tmp_path / "K.txt") == Camera(600, 610, 320, 240)


@pytest.mark.parametrize(
    ("lens", "fisheye"), [((0.1, 0.02, 0, 0), True), ((0.1, 0, 0, 0, 0, 0.2, 0, 0), False)]
)
def test_a_saved_camera_is_read_back_and_its_rays_project_home(tmp_path, lens, fisheye):
    camera = Camera(400, 410, 321.5, 240, lens, 640, 480, fisheye)
    camera.save(tmp_path / "c.yaml")
    assert Camera.load(tmp_path / "c.yaml") == camera
    pixels = np.array([[100.0, 80], [500, 300]])
    assert np.allclose(camera.project(camera.rays(pixels)), pixels, atol=0.05)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.yaml", YAML),
        ("c.yaml", ROS),
        ("c.xml", XML),
        ("c.json", JSON),
        ("c.txt", "600 0 320 0 610 240 0 0 1"),
    ],
)
def test_any_damage_gives_a_camera_or_our_error(tmp_path, rng, name, text):
    for data in mutations(text.encode(), rng, 15):
        (tmp_path / name).write_bytes(data)
        try:
            assert np.isfinite(Camera.load(tmp_path / name).K).all()
        except Fs6dError as error:
            assert name in str(error)


@pytest.mark.parametrize(
    ("lens", "fisheye", "corner_degrees"),
    [
        ((-0.35, 0.12, 0.001, -0.002), False, 45),
        ((-0.35, 0, 0, 0), False, 43),  # a degree short of where it folds
        ((-0.42, 0.25, 0.002, 0.001, -0.08), False, 47),
        ((0.4, 0.3, 0, 0, 0), False, 45),
        ((0.6, 0.05, 0.001, 0, 0.001, 0.95, 0.2, 0.01), False, 62),
        ((-0.3, 0.1, 0, 0, 0, 0, 0, 0, 0.004, 0.001, -0.003, 0.001), False, 47),
        ((-0.3, 0.1, 0, 0, 0, 0, 0, 0, 0.004, 0, 0, 0, 0.03, -0.02), False, 47),
        ((-0.04, 0.01, -0.003, 0.001), True, 85),
        ((0.1, 0.02, 0, 0), True, 82),  # past where OpenCV's inverse clips
    ],
)
def test_rays_are_exact_into_the_corners_of_every_lens_model(lens, fisheye, corner_degrees):
    camera = Camera(500, 510, 321.5, 240, lens, fisheye=fisheye)
    reach = np.tan(np.radians(corner_degrees)) * np.linspace(-1, 1, 21)
    rays = np.array([[x, y, 1] for x in 0.8 * reach for y in 0.6 * reach])
    pixels = camera.project(rays)
    found = camera.rays(pixels)
    assert np.abs(camera.project(found) - pixels).max() < 0.001
    assert np.allclose(found, rays, rtol=1e-4, atol=1e-4)


def test_a_pixel_beyond_the_fold_gets_a_near_ray_and_spoils_no_other():
    camera = Camera(600, 600, 320, 240, (-0.35, 0, 0, 0))
    pixels = np.array([[0.0, 0], [20, 15]])
    rays = camera.rays(pixels)
    beyond, within = np.abs(camera.project(rays) - pixels).max(axis=1)
    assert beyond < 10  # no ray comes nearer than 7.7
    assert within < 0.001
    assert (rays[:, :2] < 0).all()
