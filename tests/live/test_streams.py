import json
import signal
import time

import cv2
import numpy as np
import pytest

from fs6d_edge.cameras.sources import open_source
from fs6d_edge.cameras.sources.base import Lost
from fs6d_edge.cameras.sources.secrets import host_of, without_credentials
from fs6d_edge.core.files import write_bytes
from tests.helpers import INTRINSICS
from tests.rendering.clip import true_pose


def at(index):
    def wanted(line):
        found = [np.array(pose["T_camera_object"])[:3, 3] for pose in line["poses"]]
        return len(found) == 1 and np.allclose(found[0], true_pose(index)[:3, 3], atol=0.015)

    return wanted


def lost(line):
    return line["status"] == "lost"


@pytest.mark.parametrize("kind", ["http", "rtsp"])
def test_poses_resume_after_a_kill_a_stall_and_a_new_resolution(serve, run, clip, kind):
    server = serve(kind, clip[0])
    poses = run("--camera", server.url, "--intrinsics", INTRINSICS, "--resized")
    poses.wait_for(at(0))

    server.kill()
    assert poses.wait_for(lost)["poses"] == []
    server.start(cv2.resize(clip[15], (960, 720)))
    back = time.time()
    first = poses.wait_for(lambda line: line["poses"])
    assert at(15)(first) and back < first["time"] and first["came"] < back + 2

    server.stall(True)
    poses.wait_for(lost)
    time.sleep(1.5)
    server.stall(False)
    back = time.time()
    first = poses.wait_for(lambda line: line["poses"])
    assert at(15)(first) and back - 0.5 < first["time"] and first["came"] < back + 2

    assert poses.stop() == 0
    assert all(line["came"] - line["time"] < 0.6 for line in poses.lines if line["poses"])
    assert "is lost" in poses.log.read_text()
    assert "s3cret" not in poses.log.read_text() + json.dumps(poses.lines)


def test_an_mjpeg_stream_may_change_resolution_without_a_break(serve, run, clip):
    from fs6d_edge.core.images import write_image

    server = serve("http", clip[0])
    poses = run("--input", server.url, "--intrinsics", INTRINSICS, "--resized")
    poses.wait_for(at(0))
    write_image(server.picture, cv2.resize(clip[20], (1280, 960)))
    assert poses.wait_for(at(20))["poses"][0]["box"][2] > 640


def test_a_slow_reader_gets_the_newest_frame_and_a_count_of_the_rest(serve, clip):
    source, frames = open_source(serve("http", clip[0], fps=100).url), []
    for frame in source.pictures():
        frames.append((frame, time.monotonic() - frame.captured))
        time.sleep(0.2)
        if len(frames) == 5:
            source.stop()
    assert np.median([age for _, age in frames]) < 0.2
    assert frames[-1][0].dropped == frames[-1][0].index - 4 > 20


def test_an_old_frame_gives_no_pose_and_says_so(serve, run, clip):
    poses = run("--camera", serve("http", clip[0]).url, "--fov", 56, "--max-age", 0.0005)
    assert poses.wait_for(lambda line: line["status"] == "stale")["poses"] == []


def test_a_stream_that_repeats_one_frame_goes_stale(serve, run, clip):
    poses = run("--camera", serve("http", clip[0], frozen=True).url, "--fov", 56)
    stale = poses.wait_for(lambda line: line["status"] == "stale" and line["frame"] > 15)
    assert stale["poses"] == []
    assert stale["time"] == pytest.approx(poses.lines[0]["time"], abs=0.05)


def test_a_jpeg_that_lost_bytes_is_no_frame(serve, clip):
    server = serve("http", clip[0], frozen=True)
    source = open_source(server.url)
    whole = next(source.pictures()).rgb
    data = server.picture.read_bytes()
    write_bytes(server.picture, data[:9000] + data[10400:])
    for frame in source:
        if isinstance(frame, Lost):
            break
        assert np.array_equal(frame.rgb, whole)
    source.stop()


def test_nothing_in_view_is_not_a_lost_camera(serve, run, clip):
    poses = run("--camera", serve("http", np.full_like(clip[0], 90)).url, "--fov", 56)
    assert poses.wait_for(lambda line: line["status"] == "ok")["poses"] == []


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_live_run_leaves_whole_files(serve, run, clip, tmp_path, ending):
    server = serve("http", clip[0], fps=40)
    poses = run(
        "--camera", server.url, "--fov", 56, "--output", "p.jsonl", "--quiet", "--record", "o.mp4"
    )
    lines = tmp_path / "p.jsonl"
    deadline = time.time() + 30
    while time.time() < deadline and not (lines.exists() and lines.read_text().count("\n") > 15):
        time.sleep(0.05)
    poses.process.send_signal(ending)
    killed = ending == signal.SIGKILL
    assert poses.process.wait(20) == (-ending if killed else 0)
    records = [json.loads(line) for line in lines.read_text().splitlines()]
    assert len(records) > 15 and records[-1]["poses"][0]["track"] == 1
    missing = len(records) - len(list(open_source(str(tmp_path / "o.mp4"))))
    assert 0 <= missing <= (13 if killed else 0)


def test_a_stream_that_is_not_there_is_an_error_without_the_password(cli, serve, clip):
    server = serve("http", clip[0])
    server.kill()
    done = cli("run", "--camera", f"{server.url}?token=s3cret", status=1)
    assert f"127.0.0.1:{server.port}" in done.stderr and "s3cret" not in done.stderr + done.stdout
    for misplaced in (["run"], ["inspect"], ["run", "--input", "x", "--intrinsics"]):
        assert "s3cret" not in cli(*misplaced, server.url, status=1).stderr


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://u:s3cret@cam/a",
        "rtsp://u:s3cret@y#z@cam/a",
        "http://cam/a?pwd=s3cret",
        "http://cam/a?pwd=x@s3cret",
        "rtsp://cam/user=admin&password=s3cret&channel=1",
    ],
)
def test_no_password_is_shown_or_part_of_an_identity(url):
    assert "s3cret" not in host_of(url)
    assert without_credentials(url) == without_credentials(url.replace("s3cret", "other"))


def test_a_password_with_a_slash_is_not_shown():
    assert host_of("rtsp://u:s3cret/x@y#z@cam/a") == "rtsp://cam"
