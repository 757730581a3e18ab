"""`track` with each frame's time, and `reset`."""

import math

import numpy as np
import pytest

from fs6d_edge import Fs6dError

FPS = 30
SPEED_PX = 10  # for each frame that the camera takes
# The frames that arrive. In the gap, the part moves by more than its own width.
ARRIVALS = (0, 1, 2, 3, 18)


@pytest.fixture(scope="module")
def frame_at(clip):
    """The picture with the given number, of a part that slides to the right."""
    return lambda number: np.roll(clip[30], SPEED_PX * number - 90, axis=1)


def used_detector(estimator):
    return estimator.stage_ms["detector"] > 0


def x_of(pose):
    return pose.T_camera_object[0, 3]


@pytest.mark.parametrize("start", [0, 1.7e9], ids=["into a video", "since 1970"])
def test_a_part_is_followed_across_dropped_frames(new_estimator, frame_at, start):
    tracker = new_estimator()
    for number in ARRIVALS:
        (pose,) = tracker.track(frame_at(number), time=start + number / FPS)
        assert used_detector(tracker) == (number == 0)
    (detected,) = tracker.estimate(frame_at(ARRIVALS[-1]))
    assert pose.track == 1
    assert x_of(pose) == pytest.approx(x_of(detected), abs=0.005)


def test_without_times_the_same_gap_loses_the_part(new_estimator, frame_at):
    tracker = new_estimator()
    for number in ARRIVALS:
        tracker.track(frame_at(number))
        assert used_detector(tracker) == (number in (0, ARRIVALS[-1]))


def test_evenly_spaced_times_change_nothing(new_estimator, clip):
    timed = new_estimator(smoothing=2)
    untimed = new_estimator(smoothing=2)
    for number, rgb in enumerate(clip[:5]):
        (with_time,) = timed.track(rgb, time=number / FPS)
        (without_time,) = untimed.track(rgb)
        assert np.allclose(with_time.T_camera_object, without_time.T_camera_object, atol=1e-6)


@pytest.mark.parametrize("next_time", [0, 1000], ids=["backwards", "long after"])
def test_nothing_is_followed_or_smoothed_across_a_break(new_estimator, frame_at, next_time):
    tracker = new_estimator(smoothing=5)
    for number in range(3):
        tracker.track(frame_at(number), time=10 + number / FPS)

    (pose,) = tracker.track(frame_at(3), time=next_time)
    assert used_detector(tracker)
    (detected,) = tracker.estimate(frame_at(3))
    assert pose.track == 1
    assert x_of(pose) == pytest.approx(x_of(detected), abs=1e-6)

    (pose,) = tracker.track(frame_at(4), time=next_time + 1 / FPS)
    assert pose.track == 1
    assert not used_detector(tracker)


def test_a_time_may_repeat_be_left_out_or_be_any_kind_of_number(new_estimator, frame_at):
    tracker = new_estimator()
    for number, time in enumerate([1, 1, np.float32(2), None, np.int64(4), 5.0]):
        (pose,) = tracker.track(frame_at(number), time=time)
        assert pose.track == 1
        assert used_detector(tracker) == (number == 0)


@pytest.mark.parametrize("time", [math.nan, math.inf, -math.inf, "1.5", [1.5], 1j])
def test_a_time_that_is_no_number_is_refused_and_nothing_is_forgotten(new_estimator, clip, time):
    tracker = new_estimator()
    tracker.track(clip[0], time=0)
    with pytest.raises(Fs6dError, match="Give seconds as a number"):
        tracker.track(clip[1], time=time)
    (pose,) = tracker.track(clip[1], time=1 / FPS)
    assert pose.track == 1
    assert not used_detector(tracker)


def test_after_a_reset_an_estimator_is_as_new(new_estimator, frame_at):
    used = new_estimator(smoothing=3)
    # Far apart, so that it has two instances and an interval of a second to forget.
    used.track(frame_at(-15), time=0)
    (pose,) = used.track(frame_at(30), time=1)
    assert pose.track == 2
    used.track(frame_at(30), time=2)

    used.reset()

    new = new_estimator(smoothing=3)
    for number in ARRIVALS:
        time = 3 + number / FPS
        (pose,) = used.track(frame_at(number), time=time)
        (expected,) = new.track(frame_at(number), time=time)
        assert pose.track == 1
        assert np.array_equal(pose.T_camera_object, expected.T_camera_object)
