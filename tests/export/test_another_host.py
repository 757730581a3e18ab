"""What `export` writes is enough for another host to give the runtime's answers."""

import json
import re

import numpy as np
import pytest

from fs6d_edge.core.notes import SigmaGains
from fs6d_edge.export import host_guide
from fs6d_edge.export.precision import on_cpu
from fs6d_edge.runtime.estimate import Expected
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.runtime.view import View
from tests.export.another_host import Host
from tests.rendering.clip import true_pose

# The solid is at its furthest here, where a crop needs no filter.
FRAME = 30


def assert_agrees(result, estimate, pose):
    assert np.allclose(result.T_camera_object, pose.T_camera_object, atol=2e-4)
    assert np.allclose(result.E, estimate.evidence.features(), atol=0.03)
    assert 1 - result.confidence == pytest.approx(1 - pose.confidence, rel=0.1)
    assert result.sigma == pytest.approx(pose.sigma, rel=0.01)


def test_the_guides_steps_give_the_pose_its_confidence_and_its_sigma(
    cli_here, tmp_path, trained, camera, clip
):
    bundle = trained.with_notes(sigma_gains=(SigmaGains(sideways=1.5, depth=2.0, angle=0.7),))
    bundle.save(tmp_path / "tuned.fs6d")
    cli_here("export", "tuned.fs6d", "-o", "out")
    K = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    host = Host(tmp_path / "out", K)
    pipeline = Pipeline(bundle, on_cpu(bundle, "fp32"))
    first = View(clip[FRAME], camera)
    second = View(clip[FRAME + 1], camera)

    unrefined = host.branches_pose(first.rgb)
    assert np.allclose(unrefined[:3, :3], true_pose(FRAME)[:3, :3], atol=0.2)
    assert np.allclose(unrefined[:3, 3], true_pose(FRAME)[:3, 3], atol=0.015)

    result = host.estimate(first.rgb)
    (found,) = pipeline.find(first, host.constants["least_confidence"])
    assert_agrees(result, found, pipeline.as_pose(found, first))

    (followed,) = pipeline.follow(second, [Expected(found.index, found.pose)])
    assert_agrees(host.track(second.rgb, result), followed, pipeline.as_pose(followed, second))


def test_the_guide_names_every_tensor_and_folder_and_states_every_constant(demo):
    arrays = host_guide.plain_arrays(demo, "fp32")
    model = json.loads(json.dumps(host_guide.describe(demo, "fp32", arrays)))
    guide = host_guide.guide().decode()
    folders = {name.rpartition("/")[0] for name in arrays}
    numbers = {float(number) for number in re.findall(r"\d+(?:\.\d+)?", guide)}
    assert [name for name in model["tensors"] if f"`{name}`" not in guide] == []
    assert [name for name in folders if f"`{name}/`" not in guide] == []
    assert set(model["constants"].values()) <= numbers
    assert "$" not in guide


def test_the_guide_follows_a_constant_that_is_tuned(monkeypatch):
    monkeypatch.setattr("fs6d_edge.runtime.evidence.SURE_BOX", 0.654)
    assert "the box's score and 0.654" in host_guide.guide().decode()
