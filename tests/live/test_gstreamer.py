"""GStreamer is real here, but for one launcher that will not stop."""

import itertools
import os
import shutil
import subprocess
import time

import numpy as np
import pytest

from fs6d_edge import Fs6dError
from fs6d_edge.cameras.sources import gst_launch, gstreamer, open_source
from fs6d_edge.core.images import write_image


@pytest.fixture
def launcher():
    if not shutil.which(gstreamer.LAUNCHER):
        assert not os.environ.get("CI")
        pytest.skip("needs gstreamer1.0-tools and gstreamer1.0-plugins-good")


@pytest.fixture
def processes(monkeypatch):
    """Every process that is started."""
    started = []

    class Recorded(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            started.append(self)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    return started


def first_frame(pipeline):
    source = open_source(pipeline)
    rgb = next(source.pictures()).rgb
    source.frames.close()
    return rgb


def still(path):
    return f"filesrc location={path} ! pngdec ! imagefreeze is-live=true ! appsink drop=true"


def test_a_gstreamer_pipeline_gives_its_colours(launcher, tmp_path, clip):
    write_image(tmp_path / "f.png", clip[0])
    source = open_source(still(tmp_path / "f.png"))
    assert np.abs(next(source.pictures()).rgb.astype(int) - clip[0]).max() == 0
    source.stop()


def test_a_pipeline_that_ends_is_started_again(launcher):
    source = open_source("videotestsrc num-buffers=2 ! video/x-raw,width=64,height=48")
    assert len(list(itertools.islice(source.pictures(), 5))) == 5
    source.stop()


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
def test_colours_hold_in_any_matrix_and_range(launcher, colour, encoding):
    rgb = first_frame(
        f"videotestsrc pattern=solid-color foreground-color=0xff{bytes(colour).hex()} "
        f"! video/x-raw,format=RGB,width=1280,height=720 ! videoconvert ! {encoding}"
    )
    assert np.abs(rgb.astype(int) - colour).max() <= 6  # two conversions, each in 8 bits


def test_a_single_frame_of_any_size_arrives(launcher):
    rgb = first_frame("videotestsrc num-buffers=1 ! video/x-raw,width=67,height=45")
    assert rgb.shape == (45, 67, 3)


def test_a_turned_and_tagged_picture_has_its_last_shape(launcher):
    rgb = first_frame(
        "videotestsrc ! video/x-raw,width=64,height=48 ! queue ! taginject tags=title=turned "
        "! videoflip video-direction=90r"
    )
    assert rgb.shape == (64, 48, 3)


def test_a_change_of_size_is_followed(launcher):
    live = "videotestsrc num-buffers=5 ! video/x-raw"
    source = open_source(
        f"{live},width=64,height=48 ! both. {live},width=160,height=90 ! both. concat name=both"
    )
    shapes = [frame.rgb.shape for frame in itertools.islice(source.pictures(), 10)]
    source.stop()
    assert set(shapes) == {(48, 64, 3), (90, 160, 3)}


def test_a_source_that_is_not_live_keeps_its_frame_rate(launcher):
    source = open_source("videotestsrc ! video/x-raw,framerate=10/1")
    frames = list(itertools.islice(source.pictures(), 5))
    source.stop()
    assert (frames[-1].captured - frames[0].captured) / frames[-1].index == pytest.approx(0.1, 0.5)


def test_a_pipeline_shuts_itself_down_even_with_a_frame_half_written(launcher, processes):
    connection = gst_launch.launch(["videotestsrc", "!", "video/x-raw,width=1920,height=1080"], "")
    next(connection)
    time.sleep(0.3)
    connection.close()
    (process,) = processes
    assert process.returncode >= 0  # no signal ended it


def test_a_launcher_that_ignores_the_interrupt_is_killed(tmp_path, monkeypatch, processes):
    stubborn = tmp_path / "stubborn"
    stubborn.write_text(
        f"#!/bin/sh\ntrap 'touch {tmp_path}/asked' INT\nwhile :; do sleep 0.05; done"
    )
    stubborn.chmod(0o755)
    monkeypatch.setattr(gst_launch, "LAUNCHER", str(stubborn))
    monkeypatch.setattr(gst_launch, "_START_S", 0.5)
    monkeypatch.setattr(gst_launch, "_STOP_S", 0.5)
    with pytest.raises(Fs6dError, match="gave no frame"):
        next(gst_launch.launch([], "The camera"))
    assert (tmp_path / "asked").exists()
    assert processes[0].returncode == -9
