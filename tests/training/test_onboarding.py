"""Onboarding, for a few steps where it is meant for many minutes."""

import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import trimesh

from fs6d_edge import DEMO_BUNDLE, Camera, Fs6dError, PoseEstimator
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.export.stored_networks import load_network
from fs6d_edge.meshes import paper_solid
from fs6d_edge.training import onboard, onboarding, onboarding_policy, reference_bundles
from fs6d_edge.training.finishing import assembly
from fs6d_edge.training.preparing import start
from fs6d_edge.training.preparing.subjects import bundle_of, subjects_of
from tests.rendering import clip

NETWORKS = ["translation", "rotation", "detector"]


@pytest.fixture
def demo_as_base(demo, tmp_path, monkeypatch):
    """Puts the demo bundle's weights, and their size, in place of the base weights."""
    folder = tmp_path / "base"
    reference_bundles.extract(DEMO_BUNDLE, folder, NETWORKS)
    monkeypatch.setattr(start, "BASE_WEIGHTS", folder)
    monkeypatch.setattr(start, "BASE_SIZE", demo.notes.size)
    monkeypatch.setattr(onboarding, "BASE_SIZE", demo.notes.size)
    monkeypatch.setattr(onboarding_policy, "DEFAULT_SIZE", demo.notes.size)


def test_a_mesh_file_becomes_a_bundle_that_finds_the_right_pose(
    opengl, demo, demo_as_base, a_second_a_step, quick_finish, tmp_path, monkeypatch
):
    """It starts from the demo's weights, since the base weights need minutes to learn any part.

    The rest is real: a step or two of each network's training, export, a small codebook, the fit
    of confidence and the self-test. The mesh is the demo's shape at another size and origin, so
    the pose can be right only by way of the file. The frame is OpenGL's, not training's.
    """
    # Testing is cheap beside the trials, and more instances leave less to luck.
    monkeypatch.setattr(assembly, "INSTANCES", 240)
    mesh = paper_solid.mesh().apply_scale(1.3).apply_translation((0.02, -0.03, 0.01))
    mesh.export(tmp_path / "wedge.glb")
    output = tmp_path / "wedge.fs6d"

    written = onboard(
        str(tmp_path / "wedge.glb"), output=str(output), minutes=0.04, trial_frames=40
    )

    assert written.path == output
    assert written.self_test.is_learnt("wedge")
    assert "Self-test passed" in written.page.read_text()
    assert not list(tmp_path.glob("*.checkpoints"))
    bundle = Bundle.load(output)
    assert bundle.notes.self_test == written.self_test
    samples = {record.network: record.samples for record in bundle.notes.training}
    assert samples == {"translation": 2 * 32, "rotation": 24, "detector": 12}
    assert all(bundle.graph(name) != demo.graph(name) for name in ("translation", "detector"))

    renderer = opengl.Renderer(mesh, clip.K, clip.SIZE)
    renderer.relight(np.random.default_rng(0))
    truth = clip.true_pose(20)
    rgb, _ = renderer.render(truth, clip.desk())
    (pose,) = PoseEstimator(output, Camera.from_matrix(clip.K), backend="cpu").estimate(rgb)
    found_corners = trimesh.transform_points(mesh.vertices, pose.T_camera_object)
    true_corners = trimesh.transform_points(mesh.vertices, truth)
    mean_error_m = np.linalg.norm(found_corners - true_corners, axis=1).mean()
    assert mean_error_m < 0.1 * bundle.parts[0].diameter_m


def finish_blind(bundle, trial_frames):
    """Spares the slow export of useless networks: it self-tests a pipeline that finds nothing."""
    blind = SimpleNamespace(find=lambda *_: [])
    return bundle, assembly.self_test(blind, subjects_of(bundle), trial_frames)


def test_a_bundle_that_did_not_learn_is_not_written_and_its_checkpoints_stay(
    cli_here, a_second_a_step, tmp_path, monkeypatch
):
    """Two objects, one of them symmetric, from a BOP models folder and the base weights."""
    monkeypatch.setattr(assembly, "with_networks", lambda bundle, _: bundle)
    monkeypatch.setattr(assembly, "finish", finish_blind)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    models = tmp_path / "models"
    models.mkdir()
    trimesh.creation.cylinder(20, 70).export(models / "obj_000002.ply")
    trimesh.creation.box((30, 50, 90)).export(models / "obj_000007.ply")
    spin = {"axis": [0, 0, 1], "offset": [0, 0, 0]}
    info = {"2": {"symmetries_continuous": [spin]}, "7": {}}
    (models / "models_info.json").write_text(json.dumps(info))

    staging = ("--distance", 0.3, 0.6, "--up", "z")
    brevity = ("--minutes", 0.01, "--trial-frames", 40)
    done = cli_here("onboard", "models", "-o", "parts.fs6d", *staging, *brevity, status=1)

    assert "obj_000007: 30.0 × 50.0 × 90.0 mm" in done.stderr
    assert "training on " in done.stderr
    assert "translation 100%  32 samples" in done.stderr
    assert "error: Failed to learn obj_000002, obj_000007" in done.stderr
    assert "measured on renders" in done.stdout
    assert "0.30-0.38" in done.stdout
    assert not (tmp_path / "parts.fs6d").exists()
    assert "Failed to learn" in (tmp_path / "parts.fs6d.html").read_text()
    assert {path.stem for path in tmp_path.glob("*.checkpoints/**/*.pt")} == set(NETWORKS)


class TrainingReached(Exception):
    """Ends an onboarding where its training would begin, and carries that call's arguments."""


def test_continuing_trains_a_bundles_own_networks_and_keeps_its_record(demo, tmp_path, monkeypatch):
    def stop(*arguments):
        raise TrainingReached(*arguments)

    monkeypatch.setattr(onboarding, "train_on_renders", stop)
    with pytest.raises(TrainingReached) as reached:
        onboard(continue_from=DEMO_BUNDLE, output=tmp_path / "more.fs6d", minutes=0.01)

    networks, stock, scale, *_ = reached.value.args
    assert [subject.part.name for subject in stock.subjects] == ["demo"]
    assert scale == demo.detector_scale
    for name in NETWORKS:
        stored = load_network(demo, name).state_dict()
        torch.testing.assert_close(getattr(networks, name).state_dict(), stored, rtol=0, atol=0)
    untrained = bundle_of(stock.subjects, demo.notes.size, earlier=demo)
    assert untrained.notes.training == demo.notes.training


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "There is nothing to train"),
        (("box.stl", "--continue", DEMO_BUNDLE), "Leave out the meshes"),
        (("--continue", DEMO_BUNDLE, "--size", "large"), "cannot change size"),
        (("box.stl", "--minutes", 0), "Give --minutes above zero"),
        (("box.stl", "--trial-frames", 5), "Give --trial-frames 40 or more"),
    ],
)
def test_options_that_cannot_be_followed_are_refused(cli_here, arguments, cause):
    assert cause in cli_here("onboard", *arguments, "-o", "parts.fs6d", status=1).stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": "original"}, "There is no size 'original'"),
        ({"up": "north"}, "'north' is not an axis"),
        ({"output": DEMO_BUNDLE}, "already exists"),
        ({"output": DEMO_BUNDLE.parent}, "is a folder"),
    ],
)
def test_a_program_is_refused_what_the_command_would_refuse(tmp_path, options, cause):
    with pytest.raises(Fs6dError, match=cause):
        onboard(tmp_path / "box.stl", **{"output": tmp_path / "box.fs6d", **options})


REFUSING = """
import sys
import pytest
from fs6d_edge import DEMO_BUNDLE, Fs6dError
from fs6d_edge.training import finetune, onboard

assert not {"numba", "scipy", "trimesh", "warp"} & sys.modules.keys()
with pytest.raises(Fs6dError, match="--symmetry"):
    onboard("box.stl", output="box.fs6d", units="mm", symmetry="w:2")
with pytest.raises(Fs6dError, match="nowhere"):
    finetune(DEMO_BUNDLE, real="nowhere", output="tuned.fs6d")
assert "torch" not in sys.modules
"""


def test_importing_is_cheap_and_bad_input_is_refused_without_pytorch(tmp_path):
    trimesh.creation.box((30, 50, 90)).export(tmp_path / "box.stl")
    subprocess.run([sys.executable, "-c", REFUSING], cwd=tmp_path, check=True, timeout=300)
