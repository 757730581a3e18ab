"""V4L2 is a double here, with a made-up /sys."""

import fcntl
import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path

import cv2
import pytest

from fs6d_edge import Camera, Fs6dError
from fs6d_edge.cameras.camera_store import stored_path
from fs6d_edge.cameras.lenses import Lenses
from fs6d_edge.cameras.sources import gstreamer, open_source, v4l2
from fs6d_edge.cameras.sources.base import Lost, Mode, Source
from tests.helpers import INTRINSICS
from tests.live.v4l2_double import Machine
from tests.live.waiting import PATIENCE_S, pictures

CLOSE_THE_WINDOW_ON_SIGHT = """
import pathlib, tkinter
def update(root):
    pathlib.Path("shown-width").write_text(root.tk.eval("image width pyimage1"))
    root.tk.eval(root.protocol("WM_DELETE_WINDOW"))
tkinter.Tk.update = update
"""


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    monkeypatch.setattr(v4l2, "DEVICES", machine.devices)
    monkeypatch.setattr(v4l2, "DESCRIPTIONS", machine.descriptions)
    monkeypatch.setattr(Path, "is_char_device", Path.exists)
    monkeypatch.setattr(fcntl, "ioctl", machine.ioctl)
    monkeypatch.setattr(cv2, "VideoCapture", machine.open_capture)
    return machine


def grey_of(frame):
    return frame.rgb[0, 0, 0]


def test_an_unplugged_camera_is_lost_and_found_again_under_another_name(machine, connect):
    source = connect(str(machine.plug("video0", "Cam", grey=10)), camera=True)
    assert grey_of(next(pictures(source))) == 10
    machine.plug("video0", "Cam", grey=99, serial="ANOTHER")
    assert any(isinstance(frame, Lost) for frame in itertools.islice(source, 3))
    machine.plug("video2", "Cam", grey=20)
    assert next(grey for grey in map(grey_of, pictures(source)) if grey != 10) == 20
    source.stop()
    assert list(source) == []


def test_size_rate_and_mjpg_are_asked_for_and_another_size_refused(machine, connect):
    node = str(machine.plug("video0", "Cam"))
    connect(node, Mode((1280, 720), 15), camera=True)
    settings = machine.captures[0].settings
    assert settings[cv2.CAP_PROP_FOURCC] == cv2.VideoWriter.fourcc(*"MJPG")
    assert settings[cv2.CAP_PROP_FPS] == 15
    with pytest.raises(Fs6dError, match="gives 1280×1080"):
        open_source(node, Mode((1920, 1080)), camera=True)


def test_a_csi_sensor_opened_as_v4l2_goes_through_argus(machine, monkeypatch):
    monkeypatch.setattr(gstreamer, "_open", lambda pipeline, name, **_: (pipeline, name))
    machine.plug("video0", "USB Cam")
    machine.plug("video1", "vi-output, imx219 9-0010", serial="", formats=["RG10"])
    node = machine.plug("video2", "vi-output, imx477 10-001a", serial="", formats=["RG10", "RG12"])
    pipeline, name = open_source(str(node), camera=True)
    assert name == "csi://1"
    assert pipeline.startswith("nvarguscamerasrc sensor-id=1 ")
    assert pipeline.endswith("nvvidconv ! video/x-raw,format=BGRx")


@pytest.mark.parametrize("formats", [["UYVY", "NV16"], ["BA10", "UYVY"], ["GREY"]])
def test_a_jetson_camera_that_needs_no_argus_is_read_directly(machine, connect, formats):
    node = machine.plug("video0", "vi-output, isx031 30-001a", grey=7, serial="", formats=formats)
    source = connect(str(node), camera=True)
    assert grey_of(next(pictures(source))) == 7
    assert v4l2.Device.at(node).calibration_key() == source.identity


def test_a_jetson_camera_that_cannot_be_asked_is_not_sent_to_argus(machine):
    node = machine.plug("video0", "vi-output, imx219 9-0010", serial="", formats=["RG10"])
    node.unlink()
    assert not v4l2.Device.at(node).is_csi


def test_a_stored_calibration_serves_only_its_camera_and_resolution(camera):
    camera.save(stored_path("Cam A1", (640, 480)))
    ours = Source("ours", iter([]), identity="Cam A1")
    other = Source("other", iter([]), identity="Cam B2")
    assert Lenses().camera(ours, (640, 480)) == camera
    assert Lenses().preferred_size("Cam A1") == (640, 480)
    assert Lenses().camera(ours, (1280, 960)) is None
    assert Lenses().camera(other, (640, 480)) is None
    assert Lenses(degrees=90).camera(ours, (640, 480)) == Camera.from_field_of_view(90, 640, 480)


def test_a_devices_frames_are_raw(machine, connect):
    camera = Camera(520, 520, 320, 240, (-0.3, 0, 0, 0), 640, 480, projection=(450, 480, 320, 240))
    source = connect(str(machine.plug("video0", "Cam")), camera=True)
    assert Lenses(camera).camera(source, (640, 480)) == camera
    with pytest.raises(Fs6dError, match="gives raw frames"):
        Lenses(camera, rectified=True).camera(source, (640, 480))


@pytest.fixture
def display(monkeypatch):
    """A screen of the test's own."""
    pytest.importorskip("tkinter")
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    reading, writing = os.pipe()
    command = ["Xvfb", "-displayfd", str(writing), "-nolisten", "tcp"]
    with subprocess.Popen(command, pass_fds=[writing]) as screen, os.fdopen(reading) as number:
        os.close(writing)
        monkeypatch.setenv("DISPLAY", f":{int(number.readline())}")
        yield
        screen.terminate()


def test_a_camera_alone_opens_a_window(display, cli, serve, clip, tmp_path):
    url = serve("http", clip[0]).url
    options = ["--intrinsics", INTRINSICS, "--output", "-", "--max-age", PATIENCE_S]
    done = cli("run", "--camera", url, *options, prelude=CLOSE_THE_WINDOW_ON_SIGHT)
    assert (tmp_path / "shown-width").read_text() == "640"
    (line,) = done.stdout.splitlines()
    assert json.loads(line)["poses"][0]["object"] == "demo"
