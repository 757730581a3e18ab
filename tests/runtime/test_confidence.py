import numpy as np

from fs6d_edge.runtime.confidence import Calibration


def test_unseen_evidence_never_raises_confidence(demo, rng):
    calibration = Calibration.from_arrays(demo.arrays("calibration"))
    wild = calibration.bounds.mean(0) + rng.normal(0, 3, (200, calibration.bounds.shape[1]))
    tame = wild.clip(*calibration.bounds)
    assert (calibration.confidence(wild) <= calibration.confidence(tame) + 1e-12).all()


def test_a_fit_far_nearer_than_the_working_range_has_no_confidence(estimator, camera, clip):
    estimate = estimator._pipeline.find(clip[0], camera)[0]
    nearer = estimate.evidence.copy()
    nearer[np.isclose(nearer, np.log(np.linalg.norm(estimate.P[:, 3])), atol=0.01)] = 0
    assert estimator._calibration.confidence(estimate.evidence) > 0.9
    assert estimator._calibration.confidence(nearer) == 0
