"""The self-test measures what `run` reports, on frames of its own."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from fs6d_edge.core.tables import DetectedConfidence
from fs6d_edge.evaluation import trial_frames
from fs6d_edge.evaluation.self_test import INSTANCES, run_self_test
from fs6d_edge.evaluation.self_test_report import render_page
from fs6d_edge.export.precision import on_cpu
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.training.preparing.subjects import subjects_of


@pytest.fixture(scope="module")
def backend(demo):
    return on_cpu(demo, "fp32")


def run_on(bundle, backend):
    return run_self_test(Pipeline(bundle, backend), subjects_of(bundle), instances=12)


def with_logits(bundle, logit):
    """Every detected pose gets the same confidence."""
    model = bundle.table(DetectedConfidence)
    odds = np.zeros_like(model.odds)
    odds[-1] = logit  # the constant term
    return bundle.with_table(replace(model, odds=odds))


def test_a_good_bundle_passes(demo, backend):
    test = run_on(demo, backend)
    assert test.unlearnt == []
    assert test.record.reported > 10
    assert test.record.reported_right > 0.8 * test.record.reported


def test_right_poses_that_run_would_drop_do_not_count(demo, backend):
    test = run_on(with_logits(demo, -5), backend)
    assert test.unlearnt == ["demo"]
    assert test.record.reported == 0
    assert test.record.share_right("demo") == 0
    assert test.failures.missed


def test_the_page_shows_confident_wrong_poses_first(demo, backend):
    shrunk = demo.with_table(replace(demo.outlines, points=demo.outlines.points * np.float16(0.9)))
    test = run_on(with_logits(shrunk, 5), backend)
    page = render_page(test)
    assert test.record.reported_right < 0.5 * test.record.reported
    assert page.index("Confident and wrong") < page.index("confidence 0.99: off by")
    assert page.index("confidence 0.99: off by") < page.index("Not reported")


def test_each_of_thirty_objects_is_drawn_as_often_as_one_alone(demo, monkeypatch):
    monkeypatch.setattr(trial_frames, "World", lambda subjects, *_: subjects)
    monkeypatch.setattr(trial_frames, "random_frame", lambda world, _, objects: (world, objects))
    subjects = subjects_of(demo) * 30
    drawn = Counter()
    for staged, objects in trial_frames.fresh_frames(subjects, INSTANCES):
        is_nearby = staged[0].distances != subjects[0].distances
        drawn.update((index, is_nearby) for index in objects)
    assert len(drawn) == 60
    assert set(drawn.values()) == {INSTANCES}


def distances_in(scenes):
    return {round(float(one.pose.distance), 6) for scene in scenes for one in scene.instances}


def test_its_frames_share_no_pose_with_those_that_confidence_is_fitted_to(demo):
    subjects = subjects_of(demo)
    world = trial_frames.fitting_world(subjects, 8)
    fitted = distances_in(trial_frames.ordinary_frames(world, 8))
    tested = distances_in(trial_frames.fresh_frames(subjects, 8))
    assert fitted
    assert tested
    assert fitted.isdisjoint(tested)


@pytest.mark.parametrize(("is_printed", "impostor_count"), [(True, 4), (False, 0)])
def test_hard_frames_go_past_the_range_and_show_impostors_only_of_printed_parts(
    demo, is_printed, impostor_count
):
    (subject,) = subjects_of(demo)
    if not is_printed:
        subject = replace(subject, mesh=subject.mesh.without_colours())
    world = trial_frames.fitting_world([subject], 4)
    scenes = list(trial_frames.hard_frames(world, ordinary=20))
    # Four of each kind, and the blurred ones come first.
    distant = scenes[4:8]
    impostors = scenes[8:]
    _, far = subject.distances
    assert len(distant) == 4
    assert min(distances_in(distant)) > far
    assert len(impostors) == impostor_count
    assert not any(scene.instances for scene in impostors)
