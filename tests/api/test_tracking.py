from dataclasses import replace

import numpy as np
import pytest

from fs6d_edge import PoseEstimator
from fs6d_edge.core.symmetry import Axis, Symmetry
from fs6d_edge.profiling.workloads import pasted
from tests.rendering.clip import desk, true_pose
from tests.rendering.motion import error, hard_clip

RIGHT = 0.1  # the greatest error of a right pose, in diameters


def tracks_by_cell(poses):
    """Each pose's track, by its place in a grid of portraits."""
    cell_px = 128
    return {tuple(np.rint(pose.box[:2] / cell_px)): pose.track for pose in poses}


def count_right(find, frames):
    """Of the frames that show most of the object. One that shows none must have no pose."""
    right = 0
    for rgb, truth, visible in frames:
        poses = find(rgb)
        if visible == 0:
            assert poses == []
        if visible > 0.5 and any(error(pose, truth) < RIGHT for pose in poses):
            right += 1
    return right


def tracked_x(tracker, frames):
    return [tracker.track(rgb)[0].T_camera_object[0, 3] for rgb in frames]


def test_a_track_keeps_its_id_and_seldom_needs_the_detector(new_estimator, clip):
    tracker = new_estimator()
    detected = []
    for index, rgb in enumerate(clip):
        (pose,) = tracker.track(rgb)
        assert pose.track == 1
        assert error(pose, true_pose(index)) < RIGHT
        if tracker.stage_ms["detector"] > 0:
            detected.append(index)
    assert detected == list(range(0, len(clip), 10))


@pytest.mark.parametrize("least", [0.5, 0.0])
def test_an_object_that_vanishes_is_dropped_at_once_and_keeps_its_id(new_estimator, clip, least):
    tracker = new_estimator(min_confidence=least)
    tracks = []
    for rgb in (clip[0], clip[1], desk(), desk(), clip[3]):
        tracks.append([pose.track for pose in tracker.track(rgb)])
    assert tracks == [[1], [1], [], [], [1]]


def test_a_cut_is_recovered_from_in_the_same_frame(new_estimator, clip):
    tracker = new_estimator()
    for index in (0, 30, 12, 45, 46):
        (pose,) = tracker.track(clip[index])
        assert error(pose, true_pose(index)) < RIGHT


def test_newcomers_get_new_ids_and_the_others_keep_theirs(new_estimator, demo):
    six_copies = pasted(demo, [0] * 6)
    for rgb in six_copies.frames[:4]:
        background = rgb[0, 0]
        rgb[240:] = background  # hides the lower three
    tracker = new_estimator(six_copies.camera)

    first, *_, last = (tracks_by_cell(tracker.track(rgb)) for rgb in six_copies.frames)

    assert len(first) == 3
    assert sorted(last.values()) == [1, 2, 3, 4, 5, 6]
    assert first.items() <= last.items()


def test_tracking_is_as_good_as_detecting_through_fast_motion_and_occlusion(opengl, new_estimator):
    frames = list(hard_clip(desk(), 57))
    assert sum(visible == 0 for _, _, visible in frames) > 5
    detected = count_right(new_estimator().estimate, frames)
    tracked = count_right(new_estimator().track, frames)
    assert tracked >= detected - 1 > 20


def test_smoothing_lags_by_what_it_says(new_estimator, clip):
    lag = 3
    frames = [np.roll(clip[0], 3 * step, axis=1) for step in range(25)]
    plain = tracked_x(new_estimator(), frames)
    smoothed = tracked_x(new_estimator(smoothing=lag), frames)
    assert smoothed[-1] == pytest.approx(plain[-1 - lag], abs=0.0005)
    assert smoothed[-1] != pytest.approx(plain[-1], abs=0.002)


def test_estimate_neither_reads_nor_changes_what_is_remembered(demo, camera, clip, tmp_path):
    (part,) = demo.parts
    z_axis = Axis(np.array([0.0, 0.0, 1.0]), part.centre_m)
    round_part = replace(part, symmetry=Symmetry(spin=z_axis))
    replace(demo, parts=[round_part]).save(tmp_path / "round.fs6d")
    estimator = PoseEstimator(tmp_path / "round.fs6d", camera, backend="cpu", min_confidence=0)

    first = estimator.estimate(clip[30])[0]
    for index in (20, 10, 0):
        estimator.estimate(clip[index])
    assert estimator.track(clip[0])[0].track == 1

    again = estimator.estimate(clip[30])[0]
    assert again.track is None
    assert np.array_equal(again.T_camera_object, first.T_camera_object)

    assert estimator.track(clip[1])[0].track == 1
    assert estimator.stage_ms["detector"] == 0
