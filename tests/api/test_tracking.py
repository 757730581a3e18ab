from dataclasses import replace

import numpy as np
import pytest

from fs6d_edge import DEMO_BUNDLE, PoseEstimator
from fs6d_edge.core.symmetry import Axis, Symmetry
from fs6d_edge.profiling.workloads import pasted
from tests.rendering.clip import desk, true_pose
from tests.rendering.motion import error, hard_clip


@pytest.fixture
def fresh(camera):
    return lambda **options: PoseEstimator(DEMO_BUNDLE, camera, backend="cpu", **options)


def test_a_track_keeps_its_id_and_seldom_needs_the_detector(fresh, clip):
    tracker, detections = fresh(), 0
    for index, rgb in enumerate(clip):
        (pose,) = tracker.track(rgb)
        detections += tracker.stage_ms["detector"] > 0
        assert pose.track == 1 and error(pose, true_pose(index)) < 0.1
    assert detections == 6


@pytest.mark.parametrize("least", [0.5, 0.0])
def test_an_object_that_vanishes_is_dropped_at_once_and_keeps_its_id(fresh, clip, least):
    tracker = fresh(min_confidence=least)
    found = [tracker.track(rgb) for rgb in (clip[0], clip[1], desk(), desk(), clip[3])]
    assert [[pose.track for pose in poses] for poses in found] == [[1], [1], [], [], [1]]


def test_a_cut_is_recovered_from_in_the_same_frame(fresh, clip):
    tracker = fresh()
    for index in (0, 30, 12, 45, 46):
        (pose,) = tracker.track(clip[index])
        assert error(pose, true_pose(index)) < 0.1


def test_newcomers_get_new_ids_and_the_others_keep_theirs(fresh, demo):
    load, tracker = pasted(demo, [0] * 6), fresh()
    tracker.camera, seen = load.camera, []
    for index, rgb in enumerate(load.frames):
        rgb[240:] = rgb[0, 0] if index < 4 else rgb[240:]
        seen.append(
            {(round(p.box[1] / 128), round(p.box[0] / 128)): p.track for p in tracker.track(rgb)}
        )
    assert len(seen[0]) == 3 and sorted(seen[-1].values()) == [1, 2, 3, 4, 5, 6]
    assert seen[0].items() <= seen[-1].items()


def test_tracking_is_as_good_as_detecting_through_fast_motion_and_occlusion(opengl, fresh):
    clip, right = list(hard_clip(desk(), 57)), {}
    assert sum(visible == 0 for *_, visible in clip) > 5
    for method in ("estimate", "track"):
        find = getattr(fresh(), method)
        found = [(find(rgb), T, visible) for rgb, T, visible in clip]
        assert not any(poses for poses, _, visible in found if visible == 0)
        right[method] = sum(
            any(error(p, T) < 0.1 for p in poses) for poses, T, visible in found if visible > 0.5
        )
    assert right["track"] >= right["estimate"] - 1 > 20


def test_smoothing_lags_by_what_it_says(fresh, clip):
    frames = [np.roll(clip[0], 3 * n, axis=1) for n in range(25)]
    x = [
        [t.track(rgb)[0].T_camera_object[0, 3] for rgb in frames]
        for t in (fresh(), fresh(smoothing=3))
    ]
    assert x[1][-1] == pytest.approx(x[0][-4], abs=0.0005) != pytest.approx(x[0][-1], abs=0.002)


def test_estimate_neither_reads_nor_changes_what_is_remembered(demo, camera, clip, tmp_path):
    symmetry = Symmetry(spin=Axis(np.eye(3)[2], demo.parts[0].centre_m))
    replace(demo, parts=[replace(demo.parts[0], symmetry=symmetry)]).save(tmp_path / "round.fs6d")
    estimator = PoseEstimator(tmp_path / "round.fs6d", camera, backend="cpu", min_confidence=0)
    first = estimator.estimate(clip[30])[0]
    for index in (20, 10, 0):
        estimator.estimate(clip[index])
    assert estimator.track(clip[0])[0].track == 1
    again = estimator.estimate(clip[30])[0]
    assert again.track is None and np.array_equal(again.T_camera_object, first.T_camera_object)
    assert estimator.track(clip[1])[0].track == 1 and estimator.stage_ms["detector"] == 0
