"""From a film of the part on the board to a fine-tuned bundle."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from fs6d_edge import Fs6dError, PoseEstimator
from fs6d_edge.cameras.sources.base import Frame, Source
from fs6d_edge.cli.finetune import finetune
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.images import read_image
from fs6d_edge.core.notes import SelfTestRecord
from fs6d_edge.evaluation.bop import read_split
from fs6d_edge.evaluation.failures import Failures
from fs6d_edge.evaluation.self_test import SelfTest
from fs6d_edge.labelling.footage import survey
from fs6d_edge.meshes import paper_solid
from fs6d_edge.training import finetuning
from fs6d_edge.training.photographs import pool as photographs
from fs6d_edge.training.photographs.held_out import Score, spoilt
from fs6d_edge.training.photographs.shots import hold_out, limit, read_shots
from fs6d_edge.training.preparing.subjects import subjects_of
from tests.helpers import FEW_TRIALS
from tests.rendering.board import LENS, calibration_views, write_recording


@pytest.fixture(scope="module")
def film(opengl, tmp_path_factory):
    folder = tmp_path_factory.mktemp("film")
    return folder, write_recording(folder, 60, moved_at=32)


def test_a_film_is_labelled_and_then_trains_all_but_the_rotation_branch(
    cli, tmp_path, film, demo, demo_dataset, camera, clip
):
    folder, truth = film
    done = cli(
        "label",
        demo.source,
        folder / "clip.avi",
        "--intrinsics",
        folder / "camera.yaml",
        "-o",
        "set",
    )

    assert "54 usable frames" in done.stderr and "The part was moved. Segment 2" in done.stdout
    assert "None is from the mesh's" in done.stdout
    frames, points = read_split(tmp_path / "set", "train"), paper_solid.corners() / 1000
    gaps = [(f.truths[0].pose.as_matrix() - truth[f.image])[:3] for f in frames]
    errors = [np.linalg.norm(points @ gap[:, :3].T + gap[:, 3], axis=1).mean() for gap in gaps]
    assert len(frames) > 45 and max(errors) < 0.05 * demo.parts[0].diameter_m
    assert all((frame.scene == 2) == (frame.image >= 32) for frame in frames)
    mask = read_image(tmp_path / f"set/train/000001/mask/{frames[0].image:06d}_000000.png")[..., 0]
    y, x = np.nonzero(mask)
    assert np.allclose([x.min(), y.min(), x.max() + 1, y.max() + 1], frames[0].truths[0].box)
    assert json.loads((tmp_path / "set/labels.json").read_text())["labels"] == "model-labelled"
    again = cli("label", demo.source, folder / "clip.avi", "-o", "set", status=1)
    assert "already exists" in again.stderr

    options = ["--real", "set", "--real", demo_dataset, "--split", "train", "--split", "test"]
    done = cli(
        "finetune",
        demo.source,
        *options,
        "--shots",
        9,
        "--minutes",
        0.1,
        "-o",
        "tuned.fs6d",
        # Whether six seconds of training help is chance.
        prelude=FEW_TRIALS + "\nimport fs6d_edge.training.photographs.held_out as h"
        "\nh.Score.__lt__ = lambda *_: False",
    )

    tuned = Bundle.load(tmp_path / "tuned.fs6d")
    changed = {name for name, data in tuned.members.items() if data != demo.members[name]}
    assert {name for name in changed if name.startswith(("graphs", "codebook"))} == {
        "graphs/translation.onnx",
        "graphs/detector.onnx",
    }
    assert "held-out frames, before: ADD(-S)" in done.stdout and "after:" in done.stdout
    assert tuned.notes.training[-1].real_frames == 9
    assert len(PoseEstimator(tuned.source, camera).estimate(clip[0])) == 1
    assert not list(tmp_path.glob("*.checkpoints"))


def test_blurred_and_duplicate_frames_are_dropped_and_the_lens_is_found():
    views = list(calibration_views(18))
    pictures = [*views[:5], views[4], cv2.GaussianBlur(views[5], (0, 0), 1.7), *views[5:]]
    source = Source("film", (Frame(n, None, rgb) for n, rgb in enumerate(pictures)))
    found = survey(source, None, 0.025)
    assert found.dropped.keys() == {"duplicate", "blurred"}
    assert len(found.poses) > 15 and not found.poses.keys() & {5, 6}
    assert found.camera.fx == pytest.approx(LENS.fx, rel=0.005)


def test_a_board_printed_2_percent_small_is_refused_and_nothing_is_written(
    cli, tmp_path, film, demo
):
    options = ["--intrinsics", film[0] / "camera.yaml", "--square-mm", 25.5, "-o", "set"]
    assert (
        "--square-mm" in cli("label", demo.source, film[0] / "clip.avi", *options, status=1).stderr
    )
    assert not list(tmp_path.iterdir())


def test_a_worse_bundle_is_never_written(tmp_path, monkeypatch, demo, demo_dataset):
    ruined = demo.with_table(replace(demo.outlines, points=demo.outlines.points * np.float16(0.9)))
    monkeypatch.setattr(finetuning, "finetune", lambda *_: (ruined, None))
    good = Path(shutil.copy(demo.source, tmp_path / "good.fs6d"))
    with pytest.raises(Fs6dError, match=r"good.fs6d scores better.*no bundle was written"):
        finetune(good, [demo_dataset], tmp_path / "new.fs6d", ["test"])
    assert not (tmp_path / "new.fs6d").exists()

    ruined.save(tmp_path / "ruined.fs6d")
    with pytest.raises(Fs6dError, match=r"good.fs6d scores better.*so it stays"):
        finetune(tmp_path / "ruined.fs6d", [demo_dataset], good, ["test"], overwrite=True)
    assert Bundle.load(good).members == demo.members
    assert Score(add=0.9, auc_10cm=0.8) < Score(0.9, 0.85) < Score(1, 0.7)


def test_harm_to_the_other_parts_is_noticed(demo):
    nothing_right = SelfTest(SelfTestRecord((), 0, 0), ["demo"], Failures(demo.parts))
    assert "to 0%" in spoilt(demo, nothing_right, tuned=set())
    assert not spoilt(demo, nothing_right, tuned={0})


def test_whole_stretches_are_held_out_and_the_standard_frames_can_be_listed(data, demo):
    from fs6d_edge.training.preparing.subjects import load_subjects

    parts = [load_subjects([data / "lm/models"], None)[0].part]
    shots = read_shots([data / "lm"], ["train"], parts)
    train, held = hold_out(shots, 0.1)
    places = [n for n, shot in enumerate(shots) if any(shot is other for other in held)]
    assert (len(train), len(held), np.count_nonzero(np.diff(places) > 1)) == (540, 60, 3)
    assert len(limit(train, 50)) == 50
    assert (
        len(read_shots([data / "lm"], ["train"], parts, data / "lm/standard_train_ids.txt")) == 177
    )


def test_many_frames_are_streamed_through_a_fixed_pool(demo, demo_dataset, monkeypatch):
    monkeypatch.setattr(photographs, "HELD", 4)
    real = photographs.Photographs(
        read_shots([demo_dataset], ["test"], demo.parts), subjects_of(demo), demo.detector_scale
    )
    rng = np.random.default_rng(0)
    assert len({real.cutout(rng).focal_px for _ in range(300)}) > 15
    assert len(real._cutouts) == len(real._frames) == 4
