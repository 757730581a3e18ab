"""Sigma allows for whatever moves a pose from where it was measured."""

import numpy as np
import pytest

from fs6d_edge import DEMO_BUNDLE, PoseEstimator
from fs6d_edge.core.notes import SigmaGains
from fs6d_edge.training.photographs.shots import read_shots
from fs6d_edge.training.photographs.sigma_fit import errors_in_sigmas, with_fitted_sigma


def centre_of(pose, part):
    return pose.T_camera_object[:3] @ [*part.centre_m, 1]


def test_sigma_covers_the_lag_of_smoothing(camera, clip, demo):
    frames = [np.roll(clip[0], 5 * step, axis=1) for step in range(15)]
    last = []
    for lag in (0, 3):
        tracker = PoseEstimator(DEMO_BUNDLE, camera, backend="cpu", smoothing=lag)
        last += [tracker.track(rgb) for rgb in frames][-1]
    plain, smoothed = last
    lag_m = np.linalg.norm(centre_of(plain, demo.parts[0]) - centre_of(smoothed, demo.parts[0]))
    assert lag_m > 3 * plain.sigma.sideways_m
    assert smoothed.sigma.sideways_m == pytest.approx(lag_m, rel=0.1)


def test_sigma_covers_the_step_that_refinement_would_have_made(camera, clip, demo, estimator):
    (refined,) = estimator.estimate(clip[0])
    (rough,) = PoseEstimator(DEMO_BUNDLE, camera, backend="cpu", refine=False).estimate(clip[0])
    step_m = np.linalg.norm(centre_of(rough, demo.parts[0]) - centre_of(refined, demo.parts[0]))
    assert np.hypot(*rough.sigma[:2]) > step_m
    assert np.all(np.greater(rough.sigma, refined.sigma))


def test_sigma_is_fitted_to_photographs_from_too_small_or_too_large(demo, demo_dataset):
    shots = read_shots([demo_dataset], ["test"], demo.parts) * 2
    for gain in (0.05, 2.0):
        fitted = with_fitted_sigma(
            demo.with_notes(sigma_gains=(SigmaGains(gain, gain, gain),)), shots
        )
        covered = np.less(errors_in_sigmas(fitted, shots[:20])[0], 1).mean(0)
        assert covered[1] == pytest.approx(0.68, abs=0.25)
