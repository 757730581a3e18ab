"""GStreamer is real here, but for two launchers that misbehave."""

import itertools
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest

from fs6d_edge import Fs6dError
from fs6d_edge.cameras.sources import gst_launch, open_source
from fs6d_edge.core.images import write_image
from tests.live.waiting import pictures, take


@pytest.fixture
def launcher():
    if not shutil.which(gst_launch.LAUNCHER):
        assert not os.environ.get("CI")
        pytest.skip("needs gstreamer1.0-tools and gstreamer1.0-plugins-good")


@pytest.fixture
def processes(monkeypatch):
    """Every process that is started, each with the signals that it was sent."""
    started = []

    class Recorded(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.signals = []
            started.append(self)

        def send_signal(self, number):
            self.signals.append(number)
            super().send_signal(number)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    return started


@pytest.fixture
def first_frame(launcher, connect):
    """Gives the first picture of a pipeline."""
    return lambda pipeline: next(pictures(connect(pipeline))).rgb


def test_a_gstreamer_pipeline_gives_its_colours(first_frame, tmp_path, clip):
    path = tmp_path / "still.png"
    write_image(path, clip[0])
    rgb = first_frame(
        f"filesrc location={path} ! pngdec ! imagefreeze is-live=true ! appsink drop=true"
    )
    assert np.array_equal(rgb, clip[0])


def test_a_pipeline_that_ends_is_started_again(launcher, connect):
    source = connect("videotestsrc num-buffers=2 ! video/x-raw,width=64,height=48")
    assert len(take(source, 5)) == 5


@pytest.mark.parametrize(
    ("pipeline", "cause"),
    [
        ("nosuchsrc password=s3cret ! queue", "no element nosuchsrc"),
        ("filesrc location=/nowhere/s3cret ! pngdec", "gave no frame"),
        ("csi://x", "names no sensor"),
    ],
)
def test_a_bad_pipeline_names_its_cause(launcher, pipeline, cause):
    with pytest.raises(Fs6dError, match=cause) as raised:
        open_source(pipeline)
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize("colour", [(32, 192, 32), (20, 20, 20), (240, 240, 240)])
@pytest.mark.parametrize(
    "encoding",
    [
        "video/x-raw,format=I420,colorimetry=bt709",
        "video/x-raw,format=UYVY,colorimetry=bt601",
        "video/x-raw,format=I420,colorimetry=1:4:0:0 ! jpegenc quality=98 ! jpegdec",
    ],
)
def test_colours_hold_in_any_matrix_and_range(first_frame, colour, encoding):
    rgb = first_frame(
        f"videotestsrc pattern=solid-color foreground-color=0xff{bytes(colour).hex()} "
        f"! video/x-raw,format=RGB,width=1280,height=720 ! videoconvert ! {encoding}"
    )
    assert np.abs(rgb.astype(int) - colour).max() <= 6  # two conversions, each in 8 bits


def test_a_single_frame_of_any_size_arrives(first_frame):
    rgb = first_frame("videotestsrc num-buffers=1 ! video/x-raw,width=67,height=45")
    assert rgb.shape == (45, 67, 3)


def test_a_turned_and_tagged_picture_has_its_last_shape(first_frame):
    rgb = first_frame(
        "videotestsrc ! video/x-raw,width=64,height=48 ! queue ! taginject tags=title=turned "
        "! videoflip video-direction=90r"
    )
    assert rgb.shape == (64, 48, 3)


def test_a_change_of_size_is_followed(launcher, connect):
    frames = "videotestsrc num-buffers=5 ! video/x-raw"
    source = connect(
        f"{frames},width=64,height=48 ! both. {frames},width=160,height=90 ! both. concat name=both"
    )
    runs = itertools.groupby(frame.rgb.shape for frame in pictures(source))
    assert {shape for shape, _ in itertools.islice(runs, 2)} == {(48, 64, 3), (90, 160, 3)}


def test_a_source_that_is_not_live_does_not_run_ahead_of_its_frame_rate(launcher, connect):
    began = time.monotonic()
    source = connect("videotestsrc ! video/x-raw,framerate=10/1")
    for frame in take(source, 6):
        assert frame.captured - began >= frame.index / 10


def test_a_pipeline_shuts_itself_down_even_with_a_frame_half_written(launcher, processes):
    connection = gst_launch.launch(["videotestsrc", "!", "video/x-raw,width=1920,height=1080"], "")
    next(connection)
    time.sleep(0.3)  # for the next frame to fill the pipe
    connection.close()
    (process,) = processes
    assert process.returncode >= 0  # no signal ended it


@pytest.fixture
def launch_script(tmp_path, monkeypatch):
    """Asks a shell script for a frame, as if it were gst-launch."""

    def launch(*lines):
        script = tmp_path / "launcher"
        script.write_text("\n".join(["#!/bin/bash", *lines]))
        script.chmod(0o755)
        monkeypatch.setattr(gst_launch, "LAUNCHER", str(script))
        monkeypatch.setattr(gst_launch, "_STOP_S", 0.1)
        return next(gst_launch.launch([], "The camera"))

    return launch


def test_a_launcher_that_stays_silent_is_given_up(launch_script, monkeypatch, processes):
    monkeypatch.setattr(gst_launch, "_START_S", 0.1)
    with pytest.raises(Fs6dError, match="gave no frame"):
        launch_script("exec sleep 60")
    (process,) = processes
    assert process.returncode < 0  # a signal ended it


def test_a_launcher_that_ignores_the_interrupt_is_killed(launch_script, processes):
    ignore_the_interrupt = "trap '' INT"
    close_the_pipe = 'last=${@: -1}; eval "exec ${last#fd=}>&-"'
    with pytest.raises(Fs6dError, match="gave no frame"):
        launch_script(ignore_the_interrupt, close_the_pipe, "exec sleep 60")
    (process,) = processes
    assert process.signals == [signal.SIGINT, signal.SIGKILL]
    assert process.returncode == -signal.SIGKILL
