import json

import numpy as np
import pytest

from fs6d_edge import DEMO_BUNDLE, PoseModel
from fs6d_edge.cameras.sources import open_source
from fs6d_edge.core.images import encode_image, read_image, write_image
from tests.helpers import CLIP, INTRINSICS, hiding
from tests.rendering.clip import true_pose

BAD_COMMANDS = {
    "run --input good.png --bundle none.fs6d": "none.fs6d: No such file",
    "run --input good.png --bundle cut.fs6d": "cut.fs6d is damaged",
    "run --input none.png": "none.png does not exist",
    "run --input cut.png": "cut.png is damaged",
    "run --input cut.jpg": "cut.jpg is damaged",
    "run --input empty": "holds no images",
    "run --input good.png --intrinsics none.yaml": "none.yaml: No such file",
    "run --input good.png --intrinsics cut.png": "cut.png is damaged",
    "run --input good.png --intrinsics wide.json": "another shape",
    "run --camera none": "no camera at none",
    "run --camera /dev/null": "Cannot open camera",
    "run --input good.png --intrinsics wide.json --fov 60": "Give one of them",
    "run --input good.png --extrinsics wide.json": "T_robot_camera",
    "run --input good.png --serve --host 0.0.0.0 --port 0": "needs a token",
    "run --input good.png --size big": "1280x720",
    "run": "--input PATH or --camera",
    "label cut.fs6d cut.mp4 -o out": "cut.fs6d is damaged",
    "inspect junk.stl --units mm": "junk.stl holds no triangles",
    "onboard none.stl --units mm -o out.fs6d": "none.stl does not exist",
    "onboard junk.stl --units mm -o out.fs6d": "junk.stl holds no triangles",
    "onboard junk.stl --units mm -o cut.fs6d": "already exists",
    "export cut.fs6d -o out": "cut.fs6d is damaged",
    "eval empty": "no labelled scenes",
}
# Only a new process shows whether FFmpeg and trimesh add messages of their own.
BAD_COMMANDS_FOR_A_PROCESS = {
    "run --input cut.mp4": "cut.mp4 is damaged",
    "onboard junk.ply --units mm -o out.fs6d": "junk.ply is damaged",
}


@pytest.fixture(scope="module")
def bad_files(clip):
    png = encode_image(clip[0], ".png")
    cut = slice(9000)
    return {
        "good.png": png,
        "cut.png": png[cut],
        "cut.jpg": encode_image(clip[0], ".jpg")[cut],
        "cut.mp4": CLIP.read_bytes()[cut],
        "cut.fs6d": DEMO_BUNDLE.read_bytes()[cut],
        "junk.ply": b"ply\nformat ascii 1.0\nelement vertex",
        "junk.stl": b"junk",
        "wide.json": b'{"fx": 900, "fy": 900, "cx": 640, "cy": 360, "width": 1280, "height": 720}',
    }


def position(matrix):
    return np.array(matrix)[:, 3]


def test_a_video_gives_json_lines_and_an_overlay(cli_here, tmp_path, clip):
    outputs = ["--output", "p.jsonl", "--record", "o.mp4"]
    done = cli_here("run", "--input", CLIP, "--intrinsics", INTRINSICS, *outputs)
    assert "frame   59  demo" in done.stdout
    assert "Looking for demo" in done.stderr
    assert "60 frame(s), median" in done.stderr

    lines = [json.loads(line) for line in (tmp_path / "p.jsonl").read_text().splitlines()]
    assert [line["frame"] for line in lines] == list(range(60))
    (pose,) = lines[20]["poses"]
    assert list(pose) == ["object", "track", "confidence", "T_camera_object", "sigma", "box"]
    assert np.allclose(position(pose["T_camera_object"]), position(true_pose(20)), atol=0.01)

    overlay = [frame.rgb for frame in open_source(str(tmp_path / "o.mp4"))]
    assert len(overlay) == 60
    is_drawn_on = np.abs(overlay[0].astype(int) - clip[0]).max(-1) > 80
    assert is_drawn_on.sum() > 500


def test_without_intrinsics_there_is_a_marked_preview_and_no_metric_pose(cli_here, tmp_path, clip):
    write_image(tmp_path / "frame.png", clip[0])
    done = cli_here("run", "--input", "frame.png", "--output", "-", "--record", "o.png")
    (pose,) = json.loads(done.stdout)["poses"]
    assert pose["T_camera_object"] is None
    assert pose["sigma"] is None
    assert len(pose["box"]) == 4
    assert "UNCALIBRATED PREVIEW" in done.stderr
    banner_colour = read_image(tmp_path / "o.png")[5, 3]
    assert banner_colour.tolist() == [200, 0, 0]


def test_extrinsics_add_each_pose_in_the_robots_frame(cli_here, tmp_path, clip):
    write_image(tmp_path / "frame.png", clip[0])
    T_robot_camera = np.array([[0, -1, 0, 0.5], [1, 0, 0, 0], [0, 0, 1, 2], [0, 0, 0, 1]])
    (tmp_path / "hand_eye.yaml").write_text(f"T_robot_camera: {T_robot_camera.tolist()}")
    options = ["--fov", 56.145, "--extrinsics", "hand_eye.yaml", "--output", "-"]
    done = cli_here("run", "--input", "frame.png", *options)
    (pose,) = json.loads(done.stdout)["poses"]
    expected = position(T_robot_camera @ true_pose(0))
    assert np.allclose(position(pose["T_robot_object"]), expected, atol=0.005)
    assert pose["track"] is None


@pytest.mark.parametrize(("name", "status"), [("frame.png", 0), ("none.png", 1)])
def test_run_closes_its_model(cli_here, tmp_path, clip, monkeypatch, name, status):
    write_image(tmp_path / "frame.png", clip[0])
    closed = []
    monkeypatch.setattr(PoseModel, "close", lambda model: closed.append(model))
    cli_here("run", "--input", name, status=status)
    assert len(closed) == 1


# In a process of its own, a warning would be a second line.
@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize(("command", "cause"), (BAD_COMMANDS | BAD_COMMANDS_FOR_A_PROCESS).items())
def test_bad_input_gives_one_line_and_no_output(cli, cli_here, tmp_path, bad_files, command, cause):
    if command.startswith(("onboard", "eval", "inspect")):
        pytest.importorskip("trimesh")
    (tmp_path / "empty").mkdir()
    for name, content in bad_files.items():
        (tmp_path / name).write_bytes(content)
    outputs = ["--output", "p.jsonl", "--record", "o.mp4"] if command.startswith("run") else []
    run = cli if command in BAD_COMMANDS_FOR_A_PROCESS else cli_here

    done = run(*command.split(), *outputs, status=1)

    (line,) = done.stderr.splitlines()
    assert line.startswith("error: ")
    assert cause in line
    assert {path.name for path in tmp_path.iterdir()} == {*bad_files, "empty"}


def test_a_damaged_image_midway_leaves_the_old_output(cli_here, tmp_path, clip):
    write_image(tmp_path / "frames/1.png", clip[0])
    (tmp_path / "frames/2.png").touch()
    (tmp_path / "p.jsonl").write_text("old")
    done = cli_here("run", "--input", "frames", "--output", "p.jsonl", "--overwrite", status=1)
    assert "2.png is damaged" in done.stderr
    assert (tmp_path / "p.jsonl").read_text() == "old"


def test_a_training_command_in_a_base_install_says_what_to_install(cli):
    base_install = hiding("torch", "trimesh", "numba", "scipy")
    done = cli("onboard", "p.stl", "-o", "p.fs6d", status=1, prelude=base_install)
    assert 'pip install ".[train]"' in done.stderr
