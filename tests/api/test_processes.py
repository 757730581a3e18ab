"""The estimator in a forked child, and for a user with no home."""

import json
import subprocess
import sys

from fs6d_edge.core.images import write_image
from tests.helpers import CLIP, INTRINSICS

FORK = f"""
import os, signal, sys
from fs6d_edge import DEMO_BUNDLE, Camera, PoseEstimator
from fs6d_edge.cameras.sources import open_source
rgb = next(open_source({str(CLIP)!r}).pictures()).rgb
estimator = PoseEstimator(DEMO_BUNDLE, Camera.load({str(INTRINSICS)!r}), backend="cpu")
estimator.estimate(rgb)
if os.fork() == 0:
    signal.alarm(20)
    print(sum(len(estimator.estimate(rgb)) for _ in range(5)))
    del estimator
    sys.exit()
print(os.wait()[1])
"""
NO_ACCOUNT = "import pwd; pwd.getpwuid = lambda uid: {}[uid]"


def test_a_forked_child_finds_poses_and_exits():
    done = subprocess.run([sys.executable, "-c", FORK], capture_output=True, text=True)
    assert done.stdout.split() == ["5", "0"], done.stderr


def test_run_needs_no_home(cli, tmp_path, clip, monkeypatch):
    write_image(tmp_path / "frame.png", clip[0])
    for name in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    look_up = "from fs6d_edge.cameras.camera_store import *; assert stored_cameras('Cam') == []"
    arguments = ["--input", "frame.png", "--intrinsics", INTRINSICS, "--output", "-"]
    done = cli("run", *arguments, prelude=f"{NO_ACCOUNT}\n{look_up}")
    assert json.loads(done.stdout)["poses"][0]["object"] == "demo"
