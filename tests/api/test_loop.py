"""The live loop, as a program calls it."""

import logging
import math
import time

import pytest

from fs6d_edge import Fs6dError
from fs6d_edge.cameras.lenses import Lenses
from fs6d_edge.cameras.sources import open_source
from fs6d_edge.cameras.sources.base import Frame, Lost, Source
from fs6d_edge.core.images import write_image
from fs6d_edge.serving.loop import LoopSettings, run_loop
from tests.helpers import CLIP

CLIP_FPS = 15


def reports_of(source, estimator, **settings):
    reports = []
    run_loop(source, estimator, [reports.append], LoopSettings(**settings))
    return reports


def times_given_to_track(source, estimator, **settings):
    times = []

    def track(rgb, time):
        times.append(time)
        return []

    estimator.track = track
    reports_of(source, estimator, **settings)
    return times


def live_source(*frames):
    return Source("a camera", iter(frames), identity="a camera")


def test_every_sink_gets_metric_poses_from_the_estimators_camera(new_estimator, camera, clip):
    source = Source("a film", (Frame(index, index / CLIP_FPS, clip[index]) for index in range(3)))
    estimator = new_estimator()
    first_sink = []
    second_sink = []

    summary = run_loop(source, estimator, [first_sink.append, second_sink.append])

    assert summary.frames == 3
    assert first_sink == second_sink
    assert [report.poses[0].track for report in first_sink] == [1, 1, 1]
    assert not any(report.preview for report in first_sink)
    assert estimator.camera is camera


def test_a_video_is_tracked_by_its_own_times(new_estimator, clip):
    times = times_given_to_track(open_source(str(CLIP)), new_estimator())
    assert times == pytest.approx([index / CLIP_FPS for index in range(len(clip))], abs=0.001)


def test_a_live_source_is_tracked_by_the_steady_clock(new_estimator, clip):
    source = live_source(
        Frame(0, time=5000.0, rgb=clip[0], captured=0.0),
        Frame(1, time=5000.1, rgb=clip[1], captured=0.1),
        Frame(4, time=1400.4, rgb=clip[4], captured=0.4, dropped=2),  # the wall clock was set back
    )
    assert times_given_to_track(source, new_estimator(), max_age=math.inf) == [0.0, 0.1, 0.4]


def test_still_images_are_tracked_only_on_request_and_have_no_times(new_estimator, clip, tmp_path):
    for index in range(2):
        write_image(tmp_path / f"{index}.jpg", clip[index])
    folder = str(tmp_path)
    assert times_given_to_track(open_source(folder), new_estimator()) == []
    assert times_given_to_track(open_source(folder), new_estimator(), track=True) == [None, None]


def test_nothing_is_followed_across_the_loss_of_a_camera(new_estimator, clip):
    now = time.monotonic()
    source = live_source(
        Frame(0, 0.0, clip[0], captured=now),
        Lost(1.0, dropped=0),
        Frame(1, 2.0, clip[1], captured=now + 2),
    )
    reports = reports_of(source, new_estimator(), max_age=math.inf)
    assert [report.status for report in reports] == ["ok", "lost", "ok"]
    assert reports[-1].stage_ms["detector"] > 0


def test_messages_go_to_the_log_once_and_nothing_is_printed(new_estimator, clip, caplog, capfd):
    long_ago = time.monotonic() - 60
    source = live_source(*(Frame(index, 0.0, clip[index], long_ago) for index in range(3)))
    reports = []

    with caplog.at_level(logging.INFO, "fs6d_edge"):
        summary = run_loop(source, new_estimator(), [reports.append], LoopSettings(Lenses()))

    assert [(report.status, report.poses) for report in reports] == [("stale", [])] * 3
    assert summary.describe() == "3 frame(s), 3 too old"
    preview, too_old, looking = caplog.messages
    assert preview.startswith("UNCALIBRATED PREVIEW")
    assert too_old.startswith("Frames older than 0.5 s")
    assert looking == "Looking for demo on cpu, fp32"
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("max_age", [0, -1, math.nan])
def test_an_age_that_no_frame_could_have_is_refused(max_age):
    with pytest.raises(Fs6dError, match="above zero"):
        LoopSettings(max_age=max_age)
