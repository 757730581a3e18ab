"""Each stream has its own calibration, and release 0.1's go only to their own camera."""

import re
import shlex
import subprocess

import pytest

from fs6d_edge import PoseEstimator
from fs6d_edge.cameras.camera_store import stored_cameras, stored_path
from fs6d_edge.cameras.lenses import Lenses
from fs6d_edge.cameras.sources.base import Frame, Source
from fs6d_edge.cameras.sources.secrets import without_credentials
from fs6d_edge.core.files import user_folder
from fs6d_edge.serving.loop import LoopSettings, run_loop


def store_as_release_0_1(camera, folder):
    camera.save(user_folder("config") / "cameras" / folder / "640x480.yaml")


@pytest.mark.parametrize(
    "pattern",
    [
        "rtsp://nvr/user=admin_password=s3cret_channel={}_stream=0.sdp",
        "rtsp://nvr/live?password=s3cret;channel={}",
        "rtsp://nvr/live?streamkey=s3cret{}",
        "rtsp://nvr/live?key=s3cret{}",
        "rtsp://u:s3cret@nvr/live?token={}",
        "rtsp://u:s3cret@nvr/camera{}@hall",
        "rtspsrc location=rtsp://nvr/live?key=s3cret{} ! decodebin",
    ],
)
def test_each_channel_has_its_own_calibration_and_no_secret_is_written(camera, pattern):
    first = without_credentials(pattern.format(1))
    second = without_credentials(pattern.format(2))
    path = stored_path(first, (640, 480))
    camera.save(path)
    assert stored_cameras(first) == [camera]
    assert stored_cameras(second) == []
    assert "s3cret" not in f"{path}{path.read_text()}"


@pytest.mark.parametrize(
    ("address", "folder"),
    [
        ("rtsp://u:s3cret@cam/live?channel=2", "48730f29db239427"),
        ("rtsp://cam/user=admin&password=s3cret&channel=1", "10c042179caa7e9e"),
        ("rtspsrc location=rtsp://cam/a user-id=u user-pw=s3cret ! decodebin", "b5e7332b0e870376"),
        ("C920 A1B2 0", "abf8cef2b692c550"),
    ],
)
def test_a_calibration_from_release_0_1_still_opens(camera, address, folder):
    store_as_release_0_1(camera, folder)
    assert stored_cameras(without_credentials(address)) == [camera]


def test_one_that_release_0_1_shared_waits_for_the_user_to_claim_it(
    camera, estimator, clip, caplog
):
    store_as_release_0_1(camera, "2e5f3136b76c7ac0")
    ours = without_credentials("rtsp://nvr/live?key=A")
    other = without_credentials("rtsp://nvr/live?key=B")
    source = Source("rtsp://nvr", iter([Frame(0, 0.0, clip[0])]), identity=ours)
    own_estimator = PoseEstimator(estimator.model, camera)  # the loop changes its camera
    reports = []
    run_loop(source, own_estimator, [reports.append], LoopSettings(Lenses()))
    assert [report.preview for report in reports] == [True]

    (command,) = re.findall("`(install .*)`", caplog.text)
    subprocess.run(shlex.split(command), check=True)
    assert stored_cameras(ours) == [camera]
    assert stored_cameras(other) == []
