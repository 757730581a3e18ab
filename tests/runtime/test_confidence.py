from fs6d_edge.core.tables import DetectedConfidence, TrackedConfidence
from fs6d_edge.runtime.confidence import chances, rate
from fs6d_edge.runtime.view import View


def test_unseen_evidence_never_raises_confidence(demo, rng):
    for kind in (DetectedConfidence, TrackedConfidence):
        model = demo.table(kind)
        wild = model.bounds.mean(0) + rng.normal(0, 3, (200, kind.FEATURES))
        tame = wild.clip(*model.bounds)
        assert (chances(model, wild) <= chances(model, tame) + 1e-12).all()


def test_a_fit_far_nearer_than_the_working_range_has_no_confidence(demo, estimator, camera, clip):
    evidence = estimator.model.pipeline.find(View(clip[0], camera), 0)[0].evidence
    nearer = evidence._replace(fit=evidence.fit._replace(distance=1.0))
    model = demo.table(DetectedConfidence)
    assert rate(model, evidence, far=12).confidence > 0.9
    assert rate(model, nearer, far=12).confidence == 0


def test_a_fit_past_the_working_range_has_no_confidence(demo, estimator, camera, clip):
    evidence = estimator.model.pipeline.find(View(clip[0], camera), 0)[0].evidence
    model = demo.table(DetectedConfidence)
    assert rate(model, evidence, far=evidence.fit.distance).confidence > 0.9
    assert rate(model, evidence, far=evidence.fit.distance / 1.2).confidence == 0
