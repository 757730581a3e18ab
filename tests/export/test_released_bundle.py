"""The real bundle of version 0.1, which is of format 1, runs, exports and builds engines."""

import json

import numpy as np

from fs6d_edge.core.graphs import GRAPHS
from tests.helpers import INTRINSICS
from tests.rendering.clip import true_pose
from tests.runtime.frames import write_frames

FRAMES = 4


def test_it_runs(cli_here, tmp_path, released_bundle, clip):
    write_frames(tmp_path / "frames", clip[:FRAMES])
    source = ("--input", "frames", "--intrinsics", INTRINSICS)
    cli_here("run", "--bundle", released_bundle, *source, "--output", "poses.jsonl")
    lines = (tmp_path / "poses.jsonl").read_text().splitlines()
    assert len(lines) == FRAMES
    for number, line in enumerate(lines):
        (pose,) = json.loads(line)["poses"]
        errors = np.abs(pose["T_camera_object"] - true_pose(number))
        assert errors[:3, :3].max() < 0.05
        assert errors[:3, 3].max() < 0.005


def test_it_exports(cli_here, tmp_path, released_bundle):
    done = cli_here("export", released_bundle, "-o", "out")
    model = json.loads((tmp_path / "out/model.json").read_text())
    assert {path.stem for path in tmp_path.glob("out/*.onnx")} == GRAPHS.keys()
    assert "not run" not in done.stdout
    assert model["detector_focal_px"] is None
    assert model["objects"][0]["sigma_gains"] == {"sideways": 1, "depth": 1, "angle": 1}


def test_it_builds_engines(cli_here, tmp_path, released_bundle, trt):
    cli_here("engines", "--bundle", released_bundle, "--architecture", "8.6")
    engines = list(tmp_path.rglob("*.engine"))
    assert sorted(path.name.split("-")[0] for path in engines) == sorted(GRAPHS)
    assert all(path.stat().st_size > 1e5 for path in engines)
