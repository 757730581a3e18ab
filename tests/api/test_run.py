import json

import numpy as np
import pytest

from fs6d_edge import DEMO_BUNDLE
from fs6d_edge.cameras.sources import open_source
from fs6d_edge.core.images import encode_image, read_image, write_image
from tests.helpers import CLIP, INTRINSICS, hiding
from tests.rendering.clip import true_pose


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_video_gives_json_lines_and_an_overlay(cli, tmp_path, clip):
    done = cli(
        "run",
        "--input",
        CLIP,
        "--intrinsics",
        INTRINSICS,
        "--output",
        "p.jsonl",
        "--record",
        "o.mp4",
    )
    lines = records(tmp_path / "p.jsonl")
    assert [line["frame"] for line in lines] == list(
        range(60)
    ) and "frame   59  demo" in done.stdout
    (pose,) = lines[20]["poses"]
    assert list(pose) == ["object", "track", "confidence", "T_camera_object", "sigma", "box"]
    assert np.allclose(np.array(pose["T_camera_object"])[:, 3], true_pose(20)[:, 3], atol=0.005)
    overlay = [frame.rgb for frame in open_source(str(tmp_path / "o.mp4"))]
    assert (
        len(overlay) == 60 and (np.abs(overlay[0].astype(int) - clip[0]).max(-1) > 80).sum() > 500
    )


def test_without_intrinsics_there_is_a_marked_preview_and_no_metric_pose(cli, tmp_path, clip):
    write_image(tmp_path / "frame.png", clip[0])
    done = cli("run", "--input", "frame.png", "--output", "-", "--record", "o.png")
    (pose,) = json.loads(done.stdout)["poses"]
    assert pose["T_camera_object"] is None and pose["sigma"] is None and len(pose["box"]) == 4
    assert "UNCALIBRATED PREVIEW" in done.stderr
    assert read_image(tmp_path / "o.png")[5, 3].tolist() == [200, 0, 0]


def test_extrinsics_add_each_pose_in_the_robots_frame(cli, tmp_path, clip):
    write_image(tmp_path / "frame.png", clip[0])
    T = np.array([[0, -1, 0, 0.5], [1, 0, 0, 0], [0, 0, 1, 2], [0, 0, 0, 1]])
    (tmp_path / "hand_eye.yaml").write_text(f"T_robot_camera: {T.tolist()}")
    done = cli(
        "run",
        "--input",
        "frame.png",
        "--fov",
        56.145,
        "--extrinsics",
        "hand_eye.yaml",
        "--output",
        "-",
    )
    (pose,) = json.loads(done.stdout)["poses"]
    assert np.allclose(np.array(pose["T_robot_object"])[:, 3], T @ true_pose(0)[:, 3], atol=0.005)
    assert pose["track"] is None


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run --input good.png --bundle none.fs6d", "none.fs6d: No such file"),
        ("run --input good.png --bundle cut.fs6d", "cut.fs6d is damaged"),
        ("run --input none.png", "none.png does not exist"),
        ("run --input cut.png", "cut.png is damaged"),
        ("run --input cut.jpg", "cut.jpg is damaged"),
        ("run --input cut.mp4", "cut.mp4 is damaged"),
        ("run --input empty", "holds no images"),
        ("run --input good.png --intrinsics none.yaml", "none.yaml: No such file"),
        ("run --input good.png --intrinsics cut.png", "cut.png is damaged"),
        ("run --input good.png --intrinsics wide.json", "another shape"),
        ("run --camera none", "no camera at none"),
        ("run --camera /dev/null", "Cannot open camera"),
        ("run --input good.png --intrinsics wide.json --fov 60", "Give one of them"),
        ("run --input good.png --extrinsics wide.json", "T_robot_camera"),
        ("run --input good.png --serve --host 0.0.0.0", "needs a token"),
        ("run --input good.png --size big", "1280x720"),
        ("label cut.fs6d cut.mp4 -o out", "cut.fs6d is damaged"),
        ("inspect junk.stl --units mm", "junk.stl holds no triangles"),
        ("run", "--input PATH or --camera"),
        ("onboard none.stl --units mm -o out.fs6d", "none.stl does not exist"),
        ("onboard junk.ply --units mm -o out.fs6d", "junk.ply is damaged"),
        ("onboard junk.stl --units mm -o out.fs6d", "junk.stl holds no triangles"),
        ("onboard junk.stl --units mm -o cut.fs6d", "already exists"),
        ("export cut.fs6d -o out", "cut.fs6d is damaged"),
        ("eval empty", "no labelled scenes"),
    ],
)
def test_bad_input_gives_one_line_and_no_output(cli, tmp_path, clip, command, cause):
    if command.startswith(("onboard", "eval", "inspect")):
        pytest.importorskip("trimesh")
    (tmp_path / "empty").mkdir()
    files = {
        "good.png": encode_image(clip[0], ".png"),
        "cut.png": encode_image(clip[0], ".png")[:9000],
        "cut.jpg": encode_image(clip[0], ".jpg")[:9000],
        "cut.mp4": CLIP.read_bytes()[:9000],
        "cut.fs6d": DEMO_BUNDLE.read_bytes()[:9000],
        "junk.ply": b"ply\nformat ascii 1.0\nelement vertex",
        "junk.stl": b"junk",
        "wide.json": b'{"fx": 900, "fy": 900, "cx": 640, "cy": 360, "width": 1280, "height": 720}',
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    outputs = ["--output", "p.jsonl", "--record", "o.mp4"] if command.startswith("run") else []
    (line,) = cli(*command.split(), *outputs, status=1).stderr.splitlines()
    assert line.startswith("error: ") and cause in line
    assert {path.name for path in tmp_path.iterdir()} == {*files, "empty"}


def test_a_damaged_image_midway_leaves_the_old_output(cli, tmp_path, clip):
    write_image(tmp_path / "frames/1.png", clip[0])
    (tmp_path / "frames/2.png").touch()
    (tmp_path / "p.jsonl").write_text("old")
    assert (
        "2.png is damaged"
        in cli("run", "--input", "frames", "--output", "p.jsonl", "--overwrite", status=1).stderr
    )
    assert (tmp_path / "p.jsonl").read_text() == "old"


def test_a_training_command_in_a_base_install_says_what_to_install(cli):
    done = cli(
        "onboard",
        "p.stl",
        "-o",
        "p.fs6d",
        status=1,
        prelude=hiding("torch", "trimesh", "numba", "scipy"),
    )
    assert 'pip install ".[train]"' in done.stderr
