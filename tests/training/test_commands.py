"""The training commands, for seconds where they are meant for many minutes."""

import json

import numpy as np
import trimesh

from fs6d_edge import PoseEstimator
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.images import read_image, write_image


def test_a_bundle_that_did_not_learn_is_not_written_and_its_checkpoints_stay(cli, tmp_path):
    """Two objects, one of them symmetric, from a BOP models folder."""
    (tmp_path / "models").mkdir()
    trimesh.creation.cylinder(20, 70).export(tmp_path / "models/obj_000002.ply")
    trimesh.creation.box((30, 50, 90)).export(tmp_path / "models/obj_000007.ply")
    info = {"2": {"symmetries_continuous": [{"axis": [0, 0, 1], "offset": [0, 0, 0]}]}, "7": {}}
    (tmp_path / "models/models_info.json").write_text(json.dumps(info))

    done = cli(
        "onboard", "models", "-o", "parts.fs6d", "--minutes", 0.02, "--distance", 0.3, 0.6, status=1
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


def test_finetuning_leaves_the_rotation_branch_alone(
    cli, tmp_path, demo, demo_dataset, camera, clip
):
    cli(
        "finetune",
        demo.source,
        "--real",
        demo_dataset,
        "--split",
        "test",
        "--shots",
        5,
        "--minutes",
        0.1,
        "-o",
        "tuned.fs6d",
    )

    tuned = Bundle.load(tmp_path / "tuned.fs6d")
    changed = {name for name, data in tuned.members.items() if data != demo.members[name]}
    assert {name for name in changed if name.startswith(("graphs", "codebook"))} == {
        "graphs/translation.onnx",
        "graphs/detector.onnx",
    }
    assert tuned.notes["training"][-1]["real_frames"] == 5
    assert len(PoseEstimator(tuned.source, camera).estimate(clip[0])) == 1
    assert "data:image/jpeg" in (tmp_path / "tuned.fs6d.html").read_text()
    assert not list(tmp_path.glob("*.checkpoints"))


def test_the_contact_sheet_shows_the_users_backgrounds(cli, tmp_path):
    trimesh.creation.box((30, 50, 90)).export(tmp_path / "box.stl")
    write_image(tmp_path / "cell/green.png", np.full((300, 400, 3), (0, 200, 0), np.uint8))
    cli("samples", "box.stl", "--units", "mm", "--backgrounds", "cell", "-o", "sheet.png")
    red, green, blue = read_image(tmp_path / "sheet.png")[:512].mean((0, 1))
    assert green > 1.3 * max(red, blue)
