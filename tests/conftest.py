import logging
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fs6d_edge import DEMO_BUNDLE, Camera, PoseEstimator
from fs6d_edge.cameras.sources import open_source
from fs6d_edge.cli.main import main
from fs6d_edge.core.bundle import Bundle

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# For the tests that import ONNX Runtime themselves, and for the programs that tests start.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Compiled kernels are keyed by their source, so they are kept from one run to the next.
os.environ["WARP_CACHE_PATH"] = str(Path(__file__).resolve().parents[1] / ".warp_cache")


def pytest_configure():
    """Each of xdist's workers gets its own cores, or their threads would spin on each other's."""
    worker = os.environ.get("PYTEST_XDIST_WORKER")
    if worker is None or not hasattr(os, "sched_setaffinity"):
        return
    cores = sorted(os.sched_getaffinity(0))
    workers = int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
    first = int(worker.removeprefix("gw")) % len(cores)
    os.sched_setaffinity(0, cores[first::workers])


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def own_engines_and_calibrations(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
    monkeypatch.setattr("fs6d_edge.export.engines.cache_folder", lambda: tmp_path / "engines")


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("needs the test data in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def demo():
    return Bundle.load(DEMO_BUNDLE)


@pytest.fixture(scope="session")
def released_bundle(tmp_path_factory):
    """The path of the demo bundle that version 0.1 shipped, which is of format 1."""
    commit = "7beda3a"
    command = ["git", "show", f"{commit}:api/demo/demo.fs6d"]
    try:
        shown = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"needs git, and commit {commit} in the history")
    path = tmp_path_factory.mktemp("released") / "demo.fs6d"
    path.write_bytes(shown.stdout)
    return path


@pytest.fixture(scope="session")
def camera():
    return Camera.load(DEMO_BUNDLE.with_name("camera.yaml"))


@pytest.fixture(scope="session")
def clip():
    return [frame.rgb for frame in open_source(str(DEMO_BUNDLE.with_name("clip.mp4")))]


@pytest.fixture(scope="session")
def estimator(camera):
    return PoseEstimator(DEMO_BUNDLE, camera, backend="cpu")


@pytest.fixture(scope="session")
def opengl():
    """The module that renders with pyrender. CI must have it."""
    try:
        from tests.rendering import renderer

        renderer.pyrender.OffscreenRenderer(8, 8).delete()
    except Exception as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"needs OpenGL through EGL (libegl1, libgl1-mesa-dri): {error}")
    return renderer


@pytest.fixture(scope="session")
def demo_dataset(opengl, tmp_path_factory):
    from tests.rendering.clip import desk
    from tests.rendering.dataset import write_dataset

    return write_dataset(tmp_path_factory.mktemp("dataset"), [desk(n) for n in range(4)], 20)


@pytest.fixture(scope="session")
def world(demo):
    from fs6d_edge.synthesis.world import World
    from fs6d_edge.training.preparing.subjects import subjects_of

    return World(subjects_of(demo), views=48, seed=3)


@pytest.fixture(scope="session")
def stock(demo):
    from fs6d_edge.synthesis.tracing.library import Stock
    from fs6d_edge.training.preparing.subjects import subjects_of

    return Stock(subjects_of(demo), 24, "cpu")


@pytest.fixture(params=range(20))
def rng(request):
    """Runs a property test once for each of twenty seeds."""
    return np.random.default_rng(request.param)


@pytest.fixture
def cli(tmp_path):
    """Runs the installed command in an empty folder."""

    def run(*arguments, status=0, prelude=""):
        program = f"{prelude}\nfrom fs6d_edge.cli.main import main; main()"
        command = [sys.executable, "-c", program, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=600)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def cli_here(tmp_path, monkeypatch, capfd):
    """As `cli`, but in this process, which saves importing PyTorch and the renderers anew."""

    def run(*arguments, status=0):
        command = ["fs6d-edge", *map(str, arguments)]
        capfd.readouterr()
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ended:
            patch.chdir(tmp_path)
            patch.setattr(sys, "argv", command)
            patch.setattr(logging.getLogger("fs6d_edge"), "handlers", [])
            main()
        done = subprocess.CompletedProcess(command, ended.value.code or 0, *capfd.readouterr())
        assert done.returncode == status, done.stderr
        return done

    return run
