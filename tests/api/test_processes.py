"""What takes a process of its own: a forked child, a user with no home, and what is imported."""

import json
import subprocess
import sys

from fs6d_edge.core.images import write_image
from fs6d_edge.serving.recording import recording
from tests.helpers import CLIP, INTRINSICS

FIRST_FRAME = f"""
import os, signal, sys
from fs6d_edge import DEMO_BUNDLE, Camera, PoseEstimator
from fs6d_edge.cameras.sources import open_source
rgb = next(open_source({str(CLIP)!r}).pictures()).rgb
camera = Camera.load({str(INTRINSICS)!r})
"""
FORK = """
estimator = PoseEstimator(DEMO_BUNDLE, camera, backend="cpu")
estimator.estimate(rgb)
if os.fork() == 0:
    signal.alarm(20)
    print(sum(len(estimator.estimate(rgb)) for _ in range(5)))
    del estimator
    sys.exit()
_, status = os.wait()
print(status)
"""
PRINT_IMPORTS = """
from fs6d_edge.cli.main import app
assert PoseEstimator(DEMO_BUNDLE, camera).estimate(rgb)
outputs = ["--output", "p.jsonl", "--record", "o.mp4"]
app(["run", "--input", "short.mp4", *outputs], standalone_mode=False)
print(*sys.modules)
"""
NO_ACCOUNT = """
import pwd
def no_account(user_id):
    raise KeyError(user_id)
pwd.getpwuid = no_account
from fs6d_edge.cameras.camera_store import stored_cameras
assert stored_cameras("Cam") == []
"""


def printed_by(program, folder):
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_forked_child_finds_poses_and_exits(tmp_path):
    assert printed_by(FIRST_FRAME + FORK, tmp_path).split() == ["5", "0"]


def test_run_and_the_api_import_no_training_package(tmp_path, clip):
    with recording(tmp_path / "short.mp4", fps=15) as add_frame:
        for rgb in clip[:3]:
            add_frame(rgb)
    lines = printed_by(FIRST_FRAME + PRINT_IMPORTS, tmp_path).splitlines()
    imported = set(lines[-1].split())
    assert "onnxruntime" in imported
    assert not imported & {"torch", "trimesh", "numba", "scipy", "timm", "matplotlib", "OpenGL"}


def test_run_needs_no_home(cli, tmp_path, clip, monkeypatch):
    write_image(tmp_path / "frame.png", clip[0])
    for name in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    arguments = ["--input", "frame.png", "--intrinsics", INTRINSICS, "--output", "-"]
    done = cli("run", *arguments, prelude=NO_ACCOUNT)
    (pose,) = json.loads(done.stdout)["poses"]
    assert pose["object"] == "demo"
