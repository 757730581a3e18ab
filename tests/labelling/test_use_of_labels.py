"""What fine-tuning takes from a labelled dataset, and the results that it refuses to write."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from fs6d_edge import DEMO_BUNDLE
from fs6d_edge.core.notes import SelfTestRecord
from fs6d_edge.evaluation.failures import Failures
from fs6d_edge.evaluation.self_test import SelfTest
from fs6d_edge.meshes.bop_models import load_model
from fs6d_edge.training import finetuning
from fs6d_edge.training.photographs import pool
from fs6d_edge.training.photographs.held_out import spoilt
from fs6d_edge.training.photographs.shots import hold_out, limit, read_shots
from fs6d_edge.training.preparing.subjects import subjects_of
from fs6d_edge.training.results import Score


@pytest.fixture
def ruined(demo, monkeypatch):
    """A bundle that takes its part for a smaller one. Fine-tuning gives it, and trains nothing."""
    outlines = replace(demo.outlines, points=demo.outlines.points * np.float16(0.9))
    bundle = demo.with_table(outlines)
    monkeypatch.setattr(finetuning, "tuned_bundle", lambda *_: (bundle, None))
    return bundle


@pytest.mark.usefixtures("ruined")
def test_a_bundle_that_got_worse_is_not_written(cli_here, tmp_path, demo_dataset):
    options = ["--real", demo_dataset, "--split", "test", "-o", "new.fs6d"]
    done = cli_here("finetune", DEMO_BUNDLE, *options, status=1)
    assert "demo.fs6d scores better" in done.stderr
    assert "no bundle was written" in done.stderr
    assert not (tmp_path / "new.fs6d").exists()


def test_a_better_bundle_is_not_overwritten(cli_here, tmp_path, demo_dataset, ruined):
    ruined.save(tmp_path / "ruined.fs6d")
    shutil.copy(DEMO_BUNDLE, tmp_path / "good.fs6d")
    options = ["--real", demo_dataset, "--split", "test", "-o", "good.fs6d", "--overwrite"]
    done = cli_here("finetune", "ruined.fs6d", *options, status=1)
    assert "good.fs6d scores better" in done.stderr
    assert "so it stays" in done.stderr
    assert (tmp_path / "good.fs6d").read_bytes() == DEMO_BUNDLE.read_bytes()


def test_the_area_under_the_curve_only_settles_a_tie():
    assert Score(add=0.9, auc_10cm=0.8) < Score(add=0.9, auc_10cm=0.85)
    assert Score(add=0.9, auc_10cm=0.85) < Score(add=1, auc_10cm=0.7)


def test_harm_to_the_other_parts_is_noticed(demo):
    nothing_right = SelfTest(SelfTestRecord((), 0, 0), ["demo"], Failures(demo.parts))
    assert "to 0%" in spoilt(demo, nothing_right, tuned=set(), trial_frames=60)
    assert not spoilt(demo, nothing_right, tuned={0}, trial_frames=60)


def test_whole_stretches_are_held_out_and_the_standard_frames_can_be_listed(data):
    dataset = data / "lm"
    cat, _ = load_model(dataset / "models/obj_000006.ply", units=None)
    shots = read_shots([dataset], ["train"], [cat])
    train, held = hold_out(shots, 0.1)
    assert len(train) == 540
    assert len(held) == 60
    held_paths = {shot.frame.path for shot in held}
    places = [place for place, shot in enumerate(shots) if shot.frame.path in held_paths]
    gaps = np.count_nonzero(np.diff(places) > 1)
    assert gaps == 3
    assert len(limit(train, 50)) == 50
    assert len(read_shots([dataset], ["train"], [cat], dataset / "standard_train_ids.txt")) == 177


def test_many_frames_are_streamed_through_a_fixed_pool(demo, demo_dataset, monkeypatch):
    monkeypatch.setattr(pool, "HELD", 4)
    shots = read_shots([demo_dataset], ["test"], demo.parts)
    photographs = pool.Photographs(shots, subjects_of(demo), demo.detector_scale)
    rng = np.random.default_rng(0)
    # Each frame's cutout has a focal length of its own.
    focals = {photographs.cutout(rng).focal_px for _ in range(100)}
    assert len(focals) > 15
    assert len(photographs._cutouts) == 4
    assert len(photographs._frames) == 4
