from dataclasses import replace

from fs6d_edge.runtime.confidence import Judge, chances
from fs6d_edge.runtime.estimate import LOG_DISTANCE


def test_unseen_evidence_never_raises_confidence(demo, rng):
    for calibration in (Judge(demo).detected, Judge(demo).tracked):
        wild = calibration.bounds.mean(0) + rng.normal(0, 3, (200, calibration.bounds.shape[1]))
        tame = wild.clip(*calibration.bounds)
        assert (chances(calibration, wild) <= chances(calibration, tame) + 1e-12).all()


def test_a_fit_far_nearer_than_the_working_range_has_no_confidence(demo, estimator, camera, clip):
    estimate = estimator._pipeline.find(clip[0], camera)[0]
    nearer = estimate.evidence.copy()
    nearer[LOG_DISTANCE] = 0
    assert Judge(demo).rate(estimate).confidence > 0.9
    assert Judge(demo).rate(replace(estimate, evidence=nearer)).confidence == 0
