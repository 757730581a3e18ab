"""V4L2 is a double here, with a made-up /sys."""

import errno
import fcntl
import itertools
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from fs6d_edge import Camera, Fs6dError
from fs6d_edge.cameras.camera_store import stored_path
from fs6d_edge.cameras.lenses import Lenses
from fs6d_edge.cameras.sources import gstreamer, open_source, v4l2
from fs6d_edge.cameras.sources.base import Frame, Lost, Mode, Source
from tests.helpers import INTRINSICS


@pytest.fixture
def plug(tmp_path, monkeypatch):
    """Plugs in a camera that gives frames of one grey, until its node is removed."""
    monkeypatch.setattr(v4l2, "DEVICES", tmp_path / "dev")
    monkeypatch.setattr(v4l2, "DESCRIPTIONS", tmp_path / "sys")
    monkeypatch.setattr(Path, "is_char_device", Path.exists)

    class Capture:
        def __init__(self, path, api):
            self.node, self.settings = (
                Path(path),
                {cv2.CAP_PROP_FRAME_WIDTH: 640, cv2.CAP_PROP_FRAME_HEIGHT: 480},
            )
            self.grey = int(self.node.read_text()) if self.node.exists() else None
            plug.opened.append(self)

        def isOpened(self):
            return self.grey is not None

        def set(self, key, value):
            self.settings[key] = min(value, 1280) if key == cv2.CAP_PROP_FRAME_WIDTH else value

        def get(self, key):
            return self.settings.get(key, 0)

        def grab(self):
            time.sleep(0.01)
            return self.node.exists() and self.node.read_text() == str(self.grey)

        def retrieve(self):
            return True, np.full((48, 64, 3), self.grey, np.uint8)

        def release(self):
            pass

    def enumerate_format(file, request, description):
        """As linux/videodev2.h lays it out: index and type first, and the code at byte 44."""
        assert request == 0xC0405602 and len(description) == 64 and description[4] == 1
        codes = offered[Path(f"/proc/self/fd/{file}").resolve().name]
        if description[0] >= len(codes):
            raise OSError(errno.EINVAL, "Invalid argument")
        description[44:48] = codes[description[0]].encode()

    def plug(node, name, grey=0, serial="A1", formats=("YUYV", "MJPG")):
        offered[node] = formats
        usb = tmp_path / f"usb-{serial}"
        for path, text in {
            f"dev/{node}": grey,
            f"sys/{node}/name": name,
            usb / "serial": serial,
            usb / "0/x": "",
        }.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(str(text))
        (link := tmp_path / f"sys/{node}/device").unlink(missing_ok=True)
        link.symlink_to(usb / "0")
        return tmp_path / "dev" / node

    offered = {}
    plug.opened = []
    monkeypatch.setattr(fcntl, "ioctl", enumerate_format)
    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    return plug


def test_an_unplugged_camera_is_lost_and_found_again_under_another_name(plug):
    frames = iter(source := open_source(str(plug("video0", "Cam", grey=10)), camera=True))
    assert next(frames).rgb[0, 0, 0] == 10
    plug("video0", "Cam", grey=99, serial="ANOTHER")
    assert any(isinstance(frame, Lost) for frame in itertools.islice(frames, 3))
    plug("video2", "Cam", grey=20)
    assert next(frame for frame in frames if isinstance(frame, Frame)).rgb[0, 0, 0] == 20
    source.stop()
    assert list(frames) == []


def test_size_rate_and_mjpg_are_asked_for_and_another_size_refused(plug):
    node = str(plug("video0", "Cam"))
    open_source(node, Mode((1280, 720), 15), camera=True).stop()
    assert plug.opened[0].settings[cv2.CAP_PROP_FOURCC] == cv2.VideoWriter.fourcc(*"MJPG")
    assert plug.opened[0].settings[cv2.CAP_PROP_FPS] == 15
    with pytest.raises(Fs6dError, match="gives 1280×1080"):
        open_source(node, Mode((1920, 1080)), camera=True)


def test_a_csi_sensor_opened_as_v4l2_goes_through_argus(plug, monkeypatch):
    monkeypatch.setattr(gstreamer, "_open", lambda pipeline, name, *_: (pipeline, name))
    plug("video0", "USB Cam")
    plug("video1", "vi-output, imx219 9-0010", serial="", formats=["RG10"])
    node = plug("video2", "vi-output, imx477 10-001a", serial="", formats=["RG10", "RG12"])
    pipeline, name = open_source(str(node), camera=True)
    assert name == "csi://1" and pipeline.startswith("nvarguscamerasrc sensor-id=1 ")
    assert pipeline.endswith("nvvidconv ! video/x-raw,format=BGRx")


@pytest.mark.parametrize("formats", [["UYVY", "NV16"], ["BA10", "UYVY"], ["GREY"]])
def test_a_jetson_camera_that_needs_no_argus_is_read_directly(plug, formats):
    node = plug("video0", "vi-output, isx031 30-001a", grey=7, serial="", formats=formats)
    source = open_source(str(node), camera=True)
    assert next(source.pictures()).rgb[0, 0, 0] == 7
    assert v4l2.Device.at(node).calibration_key() == source.identity
    source.stop()


def test_a_jetson_camera_that_cannot_be_asked_is_not_sent_to_argus(plug):
    node = plug("video0", "vi-output, imx219 9-0010", serial="", formats=["RG10"])
    node.unlink()
    assert not v4l2.Device.at(node).is_csi


def test_a_stored_calibration_serves_only_its_camera_and_resolution(camera):
    camera.save(stored_path("Cam A1", (640, 480)))
    ours = Source("ours", iter([]), identity="Cam A1")
    other = Source("other", iter([]), identity="Cam B2")
    assert Lenses().camera(ours, (640, 480)) == camera
    assert Lenses().preferred_size("Cam A1") == (640, 480)
    assert Lenses().camera(ours, (1280, 960)) is Lenses().camera(other, (640, 480)) is None
    assert Lenses(degrees=90).camera(ours, (640, 480)) == Camera.from_field_of_view(90, 640, 480)


def test_a_devices_frames_are_raw(plug):
    camera = Camera(520, 520, 320, 240, (-0.3, 0, 0, 0), 640, 480, projection=(450, 480, 320, 240))
    source = open_source(str(plug("video0", "Cam")), camera=True)
    source.stop()
    assert Lenses(camera).camera(source, (640, 480)) == camera
    with pytest.raises(Fs6dError, match="gives raw frames"):
        Lenses(camera, rectified=True).camera(source, (640, 480))


def test_an_uncalibrated_camera_gives_a_preview_and_the_command(serve, run, clip):
    poses = run("--camera", serve("http", clip[0]).url)
    assert poses.wait_for(lambda line: line["poses"])["poses"][0]["T_camera_object"] is None
    assert "fs6d-edge calibrate --camera" in poses.log.read_text()


def test_a_camera_alone_opens_a_window(cli, serve, clip, monkeypatch):
    pytest.importorskip("tkinter")
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    close_on_sight = (
        "import tkinter\n"
        "def update(root):\n"
        "    print('shown', root.tk.eval('image width pyimage1'))\n"
        "    root.tk.eval(root.protocol('WM_DELETE_WINDOW'))\n"
        "tkinter.Tk.update = update"
    )
    read, write = os.pipe()
    with subprocess.Popen(
        ["Xvfb", "-displayfd", str(write), "-nolisten", "tcp"], pass_fds=[write]
    ) as screen:
        try:
            monkeypatch.setenv("DISPLAY", f":{int(os.read(read, 16))}")
            url = serve("http", clip[0]).url
            done = cli(
                "run",
                "--camera",
                url,
                "--intrinsics",
                INTRINSICS,
                "--output",
                "-",
                "--max-age",
                9,
                prelude=close_on_sight,
            )
        finally:
            screen.terminate()
    line, shown = done.stdout.splitlines()
    assert shown == "shown 640" and json.loads(line)["poses"][0]["object"] == "demo"
