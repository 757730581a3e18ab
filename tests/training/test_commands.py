"""The training commands, for seconds where they are meant for many minutes."""

import json

import numpy as np
import trimesh

from fs6d_edge.core.images import read_image, write_image
from tests.helpers import FEW_TRIALS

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
        status=1,
        prelude=FEW_TRIALS + OFFLINE,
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
