"""Datasets that are not of the bundle's part, or whose models_info.json is wrong."""

import json
import shutil

import numpy as np
import pytest
import trimesh

from fs6d_edge import DEMO_BUNDLE, Fs6dError
from fs6d_edge.cli.evaluate import evaluate
from fs6d_edge.cli.finetune import finetune
from fs6d_edge.evaluation.same_part import require_same_parts
from fs6d_edge.meshes import paper_solid
from fs6d_edge.training.preparing.subjects import bundle_of, load_subjects


@pytest.fixture
def dataset(demo_dataset, tmp_path):
    return shutil.copytree(demo_dataset, tmp_path / "set", ignore=lambda *_: ["models_eval"])


def tune(dataset):
    finetune(DEMO_BUNDLE, [dataset], dataset / "tuned.fs6d", ["test"], minutes=0.01)


@pytest.mark.parametrize("command", [tune, evaluate])
@pytest.mark.parametrize(
    "change",
    [
        lambda mesh: trimesh.creation.box(bounds=mesh.bounds),
        lambda mesh: mesh.apply_transform(np.diag([-1, 1, 1, 1])),
        lambda mesh: mesh.apply_translation((0, 0, 5)),
    ],
    ids=["another shape", "mirrored", "another origin"],
)
def test_another_part_of_the_same_size_is_refused(dataset, demo, command, change):
    require_same_parts(demo, dataset, {1: 0}, needs_models=True)
    change(paper_solid.mesh().apply_scale(1000)).export(dataset / "models/obj_000001.ply")
    with pytest.raises(Fs6dError, match="differs from the bundle's demo"):
        command(dataset)


def test_without_a_model_nothing_is_trained_but_poses_can_be_written(dataset, demo):
    shutil.rmtree(dataset / "models")
    with pytest.raises(Fs6dError, match=r"has no model.*obj_000001\.ply"):
        tune(dataset)
    require_same_parts(demo, dataset, {1: 0}, needs_models=False)


def test_a_resampled_scan_is_the_same_part_and_another_scan_is_not(data, tmp_path):
    cat = bundle_of(load_subjects([data / "lm/models"], None), "small")
    shutil.copytree(data / "lmo/models_eval", tmp_path / "models_eval")
    require_same_parts(cat, tmp_path, {6: 0}, needs_models=True)
    with pytest.raises(Fs6dError, match="differs"):
        require_same_parts(cat, tmp_path, {9: 0}, needs_models=True)


@pytest.mark.parametrize(
    "entry",
    [
        {"diameter": "102.1"},
        {"diameter": None},
        {"diameter": 0},
        {"name": ["demo"]},
        {"symmetries_discrete": [[1, 0]]},
        {"symmetries_continuous": [{"axis": [0, 1], "offset": [0, 0, 0]}]},
        {"symmetries_continuous": "z"},
        "102.1",
    ],
)
def test_a_wrong_entry_in_models_info_is_named(dataset, entry):
    (dataset / "models/models_info.json").write_text(json.dumps({1: entry}))
    with pytest.raises(Fs6dError, match=r"Cannot read .*models_info\.json"):
        evaluate(dataset)
