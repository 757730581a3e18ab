"""The training commands, for seconds where they are meant for many minutes."""

import json

import numpy as np
import pytest
import trimesh

from fs6d_edge import DEMO_BUNDLE, PoseEstimator
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.images import read_image, write_image
from tests.rendering.clip import true_pose

OFFLINE = (
    "\nimport huggingface_hub.constants as hub; hub.HF_HUB_OFFLINE, hub.HF_HUB_CACHE = True, '.'"
)


def test_a_bundle_that_did_not_learn_is_not_written_and_its_checkpoints_stay(cli, tmp_path):
    """Two objects, one of them symmetric, from a BOP models folder."""
    (tmp_path / "models").mkdir()
    trimesh.creation.cylinder(20, 70).export(tmp_path / "models/obj_000002.ply")
    trimesh.creation.box((30, 50, 90)).export(tmp_path / "models/obj_000007.ply")
    info = {"2": {"symmetries_continuous": [{"axis": [0, 0, 1], "offset": [0, 0, 0]}]}, "7": {}}
    (tmp_path / "models/models_info.json").write_text(json.dumps(info))

    done = cli(
        "onboard",
        "models",
        "-o",
        "parts.fs6d",
        "--minutes",
        0.02,
        "--distance",
        0.3,
        0.6,
        "--up",
        "z",
        "--trial-frames",
        60,
        status=1,
        prelude=OFFLINE,
    )

    assert "obj_000007: 30.0 × 50.0 × 90.0 mm" in done.stderr
    assert "error: Failed to learn obj_000002, obj_000007" in done.stderr
    assert "measured on renders" in done.stdout and "0.30-0.38" in done.stdout
    assert not (tmp_path / "parts.fs6d").exists()
    assert "Failed to learn" in (tmp_path / "parts.fs6d.html").read_text()
    assert {p.stem for p in tmp_path.glob("*.checkpoints/**/*.pt")} == {
        "detector",
        "rotation",
        "translation",
    }


def test_the_contact_sheet_shows_the_users_backgrounds(cli, tmp_path):
    trimesh.creation.box((30, 50, 90)).export(tmp_path / "box.stl")
    write_image(tmp_path / "cell/green.png", np.full((300, 400, 3), (0, 200, 0), np.uint8))
    cli("samples", "box.stl", "--units", "mm", "--backgrounds", "cell", "-o", "sheet.png")
    red, green, blue = read_image(tmp_path / "sheet.png")[:512].mean((0, 1))
    assert green > 1.3 * max(red, blue)


def test_a_format_1_bundle_is_trained_further_and_still_finds_its_object(
    cli, tmp_path, demo, camera, clip
):
    arguments = ("--continue", demo.source, "--minutes", 0.05, "-o", "more.fs6d")
    cli("onboard", *arguments, "--trial-frames", 60, prelude=OFFLINE)
    more = Bundle.load(tmp_path / "more.fs6d")
    assert more.notes.size == demo.notes.size and more.graph("detector") != demo.graph("detector")
    assert len(more.notes.training) == 2 * len(demo.notes.training)
    (pose,) = PoseEstimator(more.source, camera, backend="cpu").estimate(clip[8])
    assert np.allclose(pose.T_camera_object[:3, 3], true_pose(8)[:3, 3], atol=0.01)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "There is nothing to train"),
        (("box.stl", "--continue", DEMO_BUNDLE), "Leave out the meshes"),
        (("--continue", DEMO_BUNDLE, "--size", "large"), "cannot change size"),
    ],
)
def test_options_that_contradict_each_other_are_refused(cli, arguments, cause):
    assert cause in cli("onboard", *arguments, "-o", "parts.fs6d", status=1).stderr
