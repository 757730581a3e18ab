"""Network cameras that fail in the ways that real ones do."""

import itertools
import json
import signal
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest

from fs6d_edge import PoseEstimator
from fs6d_edge.cameras.sources import network, open_source
from fs6d_edge.cameras.sources.base import Lost
from fs6d_edge.cameras.sources.secrets import host_of, without_credentials
from fs6d_edge.core.files import write_bytes
from fs6d_edge.core.images import write_image
from tests.helpers import INTRINSICS
from tests.live.servers import Server
from tests.live.waiting import PATIENCE_S, pictures, wait_until
from tests.rendering.clip import true_pose

# So that a busy machine makes no frame stale.
ANY_AGE = ("--max-age", PATIENCE_S)
# A kill loses the MP4's unfinished fragment, of twelve frames, and the frame on its way there.
MOST_UNRECORDED = 13


@pytest.fixture
def run_here(cli_here, monkeypatch, tmp_path):
    """Runs `run` in this process on the frames that `choose` takes of a stream's.

    Gives the lines of JSON, and what was said.
    """

    def run(*arguments, choose):
        def open_briefly(url):
            source = open_url(url)
            return replace(source, frames=choose(pictures(source)))

        open_url = network.open_url
        monkeypatch.setattr(network, "open_url", open_briefly)
        done = cli_here("run", *arguments, "--no-window", "--quiet", "--output", "lines.jsonl")
        return read_lines(tmp_path / "lines.jsonl"), done.stderr

    return run


def first(count):
    return lambda frames: itertools.islice(frames, count)


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def shows_the_clip_at(index):
    def is_wanted(line):
        positions = [np.array(pose["T_camera_object"])[:3, 3] for pose in line["poses"]]
        true_position = true_pose(index)[:3, 3]
        return len(positions) == 1 and np.allclose(positions[0], true_position, atol=0.015)

    return is_wanted


def is_lost(line):
    return line["status"] == "lost"


def has_poses(line):
    return bool(line["poses"])


@pytest.mark.parametrize("kind", ["http", "rtsp"])
def test_poses_resume_after_a_kill_a_stall_and_a_new_resolution(serve, run, clip, kind):
    max_age = 1
    server = serve(kind, clip[0])
    running = run(
        "--camera", server.url, "--intrinsics", INTRINSICS, "--resized", "--max-age", max_age
    )
    running.wait_for(shows_the_clip_at(0))

    server.kill()
    assert running.wait_for(is_lost)["poses"] == []
    restarted = time.time()
    server.start(cv2.resize(clip[15], (960, 720)))
    line = running.wait_for(has_poses)
    assert shows_the_clip_at(15)(line)
    assert restarted < line["time"] < line["came"]

    server.stall(True)
    for _ in range(4):  # long enough for the connection to time out, and the next to hang
        running.wait_for(is_lost)
    resumed = time.time()
    server.stall(False)
    line = running.wait_for(has_poses)
    assert shows_the_clip_at(15)(line)
    assert resumed - max_age < line["time"] < line["came"]

    assert running.stop() == 0
    log = running.log.read_text()
    assert "is lost" in log
    assert "s3cret" not in log + json.dumps(running.lines)


def test_an_mjpeg_stream_may_change_resolution_without_a_break(serve, run_here, clip):
    server = serve("http", clip[0])
    larger = cv2.resize(clip[20], (1280, 960))

    def before_and_after_the_change(frames):
        yield next(frames)
        write_image(server.picture, larger)
        yield next(frame for frame in frames if frame.rgb.shape == larger.shape)

    options = ["--intrinsics", INTRINSICS, "--resized", *ANY_AGE]
    (before, after), _ = run_here(
        "--input", server.url, *options, choose=before_and_after_the_change
    )
    assert shows_the_clip_at(0)(before)
    assert shows_the_clip_at(20)(after)
    _, _, right, _ = after["poses"][0]["box"]
    assert right > 640


def test_a_slow_reader_gets_the_newest_frame_and_a_count_of_the_rest(
    serve, connect, monkeypatch, clip
):
    arrived = []
    stream_frames = network.stream_frames

    def counted(capture, name):
        for grabbed in stream_frames(capture, name):
            yield grabbed
            arrived.append(name)

    def wait_for_ten_more():
        wanted = len(arrived) + 10
        wait_until(lambda: len(arrived) >= wanted)

    monkeypatch.setattr(network, "stream_frames", counted)
    frames = pictures(connect(serve("http", clip[0], fps=100).url))
    for taken in range(4):
        wait_for_ten_more()
        newest = len(arrived) - 1
        frame = next(frames)
        assert frame.index >= newest
        assert frame.dropped == frame.index - taken


def test_an_old_frame_gives_no_pose_and_says_so(serve, run_here, clip):
    url = serve("http", clip[0]).url
    (line,), said = run_here("--camera", url, "--fov", 56, "--max-age", 1e-6, choose=first(1))
    assert line["status"] == "stale"
    assert line["poses"] == []
    assert "--max-age" in said


def test_a_frame_that_grows_old_while_it_is_worked_on_gives_no_pose(
    serve, run_here, monkeypatch, clip
):
    max_age = 0.3
    found = []
    track = PoseEstimator.track

    def track_slowly(*arguments, **options):
        time.sleep(max_age)
        found.append(track(*arguments, **options))
        return found[-1]

    def until_one_is_worked_on(frames):
        while not found:
            yield next(frames)

    monkeypatch.setattr(PoseEstimator, "track", track_slowly)
    options = ["--camera", serve("http", clip[0]).url, "--fov", 56, "--max-age", max_age]
    lines, _ = run_here(*options, choose=until_one_is_worked_on)
    assert found[0]
    assert lines[-1]["status"] == "stale"
    assert lines[-1]["poses"] == []


def test_a_stream_that_repeats_one_frame_goes_stale(serve, run_here, clip):
    def the_first_and_a_late_one(frames):
        yield next(frames)
        # These take over a second to come, and the default --max-age is half that.
        yield next(frame for frame in frames if frame.index > 15)

    url = serve("http", clip[0], frozen=True).url
    (early, late), _ = run_here("--camera", url, "--fov", 56, choose=the_first_and_a_late_one)
    assert late["status"] == "stale"
    assert late["poses"] == []
    assert late["time"] == pytest.approx(early["time"], abs=0.05)


def test_a_jpeg_that_lost_bytes_is_no_frame(serve, connect, clip):
    server = serve("http", clip[0], frozen=True)
    source = connect(server.url)
    whole = next(pictures(source)).rgb
    data = server.picture.read_bytes()
    write_bytes(server.picture, data[:9000] + data[10400:])
    for frame in source:
        if isinstance(frame, Lost):
            break
        assert np.array_equal(frame.rgb, whole)


def test_nothing_in_view_is_not_a_lost_camera(serve, run_here, clip):
    url = serve("http", np.full_like(clip[0], 90)).url
    (line,), _ = run_here("--camera", url, "--fov", 56, *ANY_AGE, choose=first(1))
    assert line["status"] == "ok"
    assert line["poses"] == []


def test_an_uncalibrated_camera_gives_a_preview_and_the_command(serve, run_here, clip):
    (line,), said = run_here("--camera", serve("http", clip[0]).url, *ANY_AGE, choose=first(1))
    assert line["poses"][0]["T_camera_object"] is None
    assert "fs6d-edge calibrate --camera" in said


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_live_run_leaves_whole_files(serve, run, clip, tmp_path, ending):
    output = tmp_path / "poses.jsonl"
    video = tmp_path / "overlay.mp4"
    url = serve("http", clip[0], fps=40).url
    files = ["--output", output, "--record", video, "--quiet"]
    running = run("--camera", url, "--fov", 56, *ANY_AGE, *files)
    wait_until(lambda: output.exists() and output.read_text().count('"ok"') > 15)
    running.process.send_signal(ending)
    is_killed = ending == signal.SIGKILL
    assert running.process.wait(PATIENCE_S) == (-ending if is_killed else 0)

    lines = [line for line in read_lines(output) if not is_lost(line)]
    assert len(lines) > 15
    assert lines[-1]["poses"][0]["track"] == 1
    unrecorded = len(lines) - len(list(open_source(str(video))))
    assert 0 <= unrecorded <= (MOST_UNRECORDED if is_killed else 0)


@pytest.fixture
def dead_server(tmp_path):
    server = Server("http", tmp_path)
    yield server
    server.close()


def test_a_stream_that_is_not_there_is_an_error_without_the_password(cli, dead_server):
    """In a process of its own, where FFmpeg's log is as the command sets it."""
    done = cli("run", "--camera", f"{dead_server.url}?token=s3cret", status=1)
    assert f"127.0.0.1:{dead_server.port}" in done.stderr
    assert "s3cret" not in done.stderr + done.stdout


@pytest.mark.parametrize("before", [["run"], ["inspect"], ["run", "--input", "x", "--intrinsics"]])
def test_an_address_in_the_wrong_place_is_not_repeated(cli_here, dead_server, before):
    assert "s3cret" not in cli_here(*before, dead_server.url, status=1).stderr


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
