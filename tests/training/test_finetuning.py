"""Fine-tuning, for a few steps where it is meant for many minutes."""

import numpy as np
import pytest

from fs6d_edge import DEMO_BUNDLE, Fs6dError, PoseEstimator
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import GRAPHS
from fs6d_edge.training import Score, finetune
from tests.rendering.clip import true_pose


def test_the_released_bundle_is_fine_tuned_in_all_but_its_rotation_branch(
    released_bundle,
    demo_dataset,
    a_second_a_step,
    quick_finish,
    tmp_path,
    monkeypatch,
    camera,
    clip,
):
    # Whether one step helps the AUC is chance, so here it does not settle a tie in ADD(-S).
    monkeypatch.setattr(Score, "__lt__", lambda score, other: score.add < other.add)
    output = tmp_path / "tuned.fs6d"
    told = []

    written = finetune(
        str(released_bundle),
        real=str(demo_dataset),
        output=str(output),
        split="test",
        shots=9,
        minutes=0.01,
        trial_frames=40,
        on_scores=told.append,
        on_self_test=told.append,
    )

    assert written.path == output
    assert told == [written.scores, written.self_test]
    assert written.self_test.is_learnt("demo")
    assert written.scores.held_out
    assert written.scores.frames == 2
    assert written.scores.before.add == written.scores.after.add == 1
    assert written.scores.before != written.scores.after
    assert not list(tmp_path.glob("*.checkpoints"))

    released = Bundle.load(released_bundle)
    tuned = Bundle.load(output)
    changed = {name for name in GRAPHS if tuned.graph(name) != released.graph(name)}
    assert changed == {"translation", "detector"}
    assert np.array_equal(tuned.codebook.codes, released.codebook.codes)
    assert tuned.notes.size == released.notes.size
    assert tuned.notes.sigma_gains != released.notes.sigma_gains
    *earlier, translation, detector = tuned.notes.training
    assert tuple(earlier) == released.notes.training
    assert translation.real_frames == detector.real_frames == 9
    (pose,) = PoseEstimator(output, camera, backend="cpu").estimate(clip[8])
    assert np.allclose(pose.T_camera_object[:3, 3], true_pose(8)[:3, 3], atol=0.01)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"real": []}, "There is nothing to train on"),
        ({"shots": 0}, "Give --shots 1 or more"),
        ({"holdout": 0.9}, "Give --holdout from 0 to 0.5"),
        ({"minutes": float("nan")}, "Give --minutes above zero"),
        ({"trial_frames": 5}, "Give --trial-frames 40 or more"),
        ({"output": DEMO_BUNDLE}, "already exists"),
    ],
)
def test_a_program_is_refused_what_the_command_would_refuse(tmp_path, options, cause):
    usual = {"real": tmp_path, "output": tmp_path / "tuned.fs6d"}
    with pytest.raises(Fs6dError, match=cause):
        finetune(DEMO_BUNDLE, **(usual | options))
