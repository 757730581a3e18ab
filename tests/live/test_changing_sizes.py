"""Video that changes its frame size within one connection or file."""

import functools
import itertools
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest

from fs6d_edge import Fs6dError
from fs6d_edge.cameras.sources import matroska, network, open_source
from fs6d_edge.cameras.sources.codecs import codec_of
from fs6d_edge.cameras.sources.relay import stream_frames
from tests.live.servers import FIRST_SHAPE, SECOND_SHAPE
from tests.live.waiting import PATIENCE_S, pictures, take

FIXTURES = Path(__file__).parents[1] / "fixtures/cameras"


@pytest.fixture(autouse=True)
def one_connection(monkeypatch):
    """A busy machine must not pass for a stalled or late stream, which is opened anew."""
    monkeypatch.setattr(network, "_STALL_S", PATIENCE_S)
    monkeypatch.setattr(network, "_LATE_FOR_S", PATIENCE_S)


@pytest.mark.parametrize("codec", ["h264", "h265", "reordered"])
@pytest.mark.parametrize("kind", ["rtsp", "http"])
def test_a_new_size_is_followed_and_no_frame_is_stretched(serve, connect, kind, codec):
    server = serve(kind, fps=30, codec=codec)
    source = connect(server.url)
    frames = take(source, 3)
    server.reshape()
    for frame in pictures(source):
        frames.append(frame)
        if frame.rgb.shape != FIRST_SHAPE:
            break
    frames += take(source, 2)

    shapes = [shape for shape, _ in itertools.groupby(frame.rgb.shape for frame in frames)]
    assert shapes == [FIRST_SHAPE, SECOND_SHAPE]
    for frame in frames:  # noise that was stretched is smoother one way than the other
        roughness_down = np.diff(frame.rgb.astype(float), axis=0).std()
        roughness_across = np.diff(frame.rgb.astype(float), axis=1).std()
        assert roughness_down == pytest.approx(roughness_across, rel=0.1)


@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_a_frame_does_not_wait_for_the_next_packet(serve, connect, monkeypatch, codec):
    sent = []
    cluster = matroska.cluster

    def counted(packet, seconds):
        sent.append(seconds)
        return cluster(packet, seconds)

    monkeypatch.setattr(matroska, "cluster", counted)
    source = connect(serve("rtsp", fps=10, codec=codec).url)
    # A decoder that held one frame back would never be level with what it was sent.
    packets_ahead = (len(sent) - 1 - frame.index for frame in pictures(source))
    assert 0 in itertools.islice(packets_ahead, 50)


def count_descriptors():
    return len(list(Path("/dev/fd").iterdir()))


def test_frames_keep_the_streams_own_times_and_leave_nothing_open(serve):
    capture = cv2.VideoCapture(serve("rtsp", fps=20, codec="h264").url, cv2.CAP_FFMPEG)
    descriptors = count_descriptors()
    threads = threading.active_count()
    time.sleep(0.5)  # so that packets are read all at once
    frames = stream_frames(capture, "stream")
    times = [seconds for seconds, _ in itertools.islice(frames, 10)]
    frames.close()
    assert count_descriptors() <= descriptors
    assert threading.active_count() <= threads
    capture.release()
    if not cv2.__version__.startswith("4.8."):  # which stamps no undecoded packet
        assert np.median(np.diff(times)) == pytest.approx(1 / 20, abs=0.002)


def packets_of(path):
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
    while capture.grab():
        _, packet = capture.retrieve()
        yield packet


def write_twenty_greys(path, fourcc, shape):
    height, width, _ = shape
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*fourcc), 25, (width, height))
    for grey in range(0, 200, 10):
        writer.write(np.full(shape, grey, np.uint8))
    writer.release()


@pytest.mark.parametrize(
    ("fourcc", "name"),
    [("mp4v", "v.avi"), ("mpg2", "v.avi"), ("VP80", "v.webm"), ("VP90", "v.webm")],
)
def test_other_codecs_are_followed_live_and_refused_in_a_file(tmp_path, fourcc, name):
    packets = []
    for shape in (FIRST_SHAPE, SECOND_SHAPE):
        write_twenty_greys(tmp_path / name, fourcc, shape)
        packets += [packet.tobytes() for packet in packets_of(tmp_path / name)]
    codec = codec_of(cv2.VideoCapture(str(tmp_path / name), cv2.CAP_FFMPEG))
    clusters = (matroska.cluster(packet, index / 25) for index, packet in enumerate(packets))
    both = tmp_path / "both.mkv"
    both.write_bytes(matroska.opening(codec.matroska_id) + b"".join(clusters))

    frames = stream_frames(cv2.VideoCapture(str(both), cv2.CAP_FFMPEG), "stream")
    assert [decode().shape for _, decode in frames] == [FIRST_SHAPE] * 20 + [SECOND_SHAPE] * 20
    with pytest.raises(Fs6dError, match="changes its frame size"):
        list(open_source(str(both)))


@pytest.fixture
def folder_url(tmp_path):
    """The address at which the test's folder is served."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.skipif(
    not hasattr(cv2, "VIDEOWRITER_PROP_RAW_VIDEO"), reason="OpenCV 4.8 cannot write the video"
)
def test_a_video_at_a_url_that_changes_shape_is_an_error(tmp_path, folder_url):
    wide = (FIXTURES / "96x48.h264").read_bytes()
    tall = (FIXTURES / "96x80.h264").read_bytes()
    (tmp_path / "v.h264").write_bytes(wide * 100 + tall)
    codec = cv2.VideoWriter.fourcc(*"H264")
    settings = [cv2.VIDEOWRITER_PROP_RAW_VIDEO, 1]
    video = cv2.VideoWriter(str(tmp_path / "v.avi"), cv2.CAP_FFMPEG, codec, 30, (96, 48), settings)
    for packet in packets_of(tmp_path / "v.h264"):
        video.write(packet)
    video.release()

    shapes = set()
    with pytest.raises(Fs6dError, match="changes its frame size"):
        for frame in open_source(f"{folder_url}/v.avi"):
            shapes.add(frame.rgb.shape)
    assert shapes == {(48, 96, 3)}
