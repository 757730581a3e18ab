"""Datasets that are not of the bundle's part, or whose models_info.json is wrong."""

import json
import re
import shutil

import numpy as np
import pytest
import trimesh

from fs6d_edge import DEMO_BUNDLE, Fs6dError
from fs6d_edge.evaluation.same_part import require_same_parts
from fs6d_edge.training.preparing.subjects import bundle_of, load_subjects


@pytest.fixture
def dataset(demo_dataset, tmp_path):
    return shutil.copytree(
        demo_dataset, tmp_path / "set", ignore=shutil.ignore_patterns("models_eval")
    )


@pytest.fixture
def refusal(cli_here, dataset):
    """What a command says when it refuses the dataset."""
    tuning = [
        DEMO_BUNDLE,
        "--real",
        dataset,
        "--split",
        "test",
        "--minutes",
        0.01,
        "-o",
        "new.fs6d",
    ]
    arguments = {"eval": [dataset], "finetune": tuning}
    return lambda command: cli_here(command, *arguments[command], status=1).stderr


@pytest.mark.parametrize(
    "change",
    [
        lambda mesh: trimesh.creation.box(bounds=mesh.bounds),
        lambda mesh: mesh.apply_transform(np.diag([-1, 1, 1, 1])),
        lambda mesh: mesh.apply_translation((0, 0, 5)),
    ],
    ids=["another shape", "mirrored", "another origin"],
)
def test_another_part_of_the_same_size_is_refused(dataset, demo, refusal, change):
    require_same_parts(demo, dataset, {1: 0}, needs_models=True)
    model = dataset / "models/obj_000001.ply"
    change(trimesh.load_mesh(model)).export(model)
    assert "differs from the bundle's demo" in refusal("eval")
    assert "differs from the bundle's demo" in refusal("finetune")


def test_without_a_model_nothing_is_trained_but_poses_can_be_written(dataset, demo, refusal):
    shutil.rmtree(dataset / "models")
    assert re.search(r"has no model.*obj_000001\.ply", refusal("finetune"))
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
def test_a_wrong_entry_in_models_info_is_named(dataset, refusal, entry):
    (dataset / "models/models_info.json").write_text(json.dumps({1: entry}))
    assert re.search(r"Cannot read .*models_info\.json", refusal("eval"))
