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
from fs6d_edge.cameras.sources import matroska, open_source
from fs6d_edge.cameras.sources.codecs import codec_of
from fs6d_edge.cameras.sources.relay import stream_frames

FIXTURES = Path(__file__).parents[1] / "fixtures/cameras"
UNUSED_PICTURE = np.zeros((32, 32, 3), np.uint8)
FIRST_SHAPE = (96, 160, 3)
SECOND_SHAPE = (144, 128, 3)


@pytest.mark.parametrize("codec", ["h264", "h265", "reordered"])
@pytest.mark.parametrize("kind", ["rtsp", "http"])
def test_a_new_size_is_followed_and_no_frame_is_stretched(serve, kind, codec):
    server = serve(kind, UNUSED_PICTURE, codec=codec)
    source = open_source(server.url)
    frames = []
    for frame in source.pictures():
        frames.append(frame.rgb)
        if len(frames) == 3:
            server.reshape()
        if sum(rgb.shape == SECOND_SHAPE for rgb in frames) == 3 or len(frames) == 150:
            source.stop()
    shapes = [shape for shape, _ in itertools.groupby(rgb.shape for rgb in frames)]
    assert shapes == [FIRST_SHAPE, SECOND_SHAPE]
    for rgb in frames:  # noise that was stretched is smoother one way than the other
        down, across = (np.diff(rgb.astype(float), axis=axis).std() for axis in (0, 1))
        assert down == pytest.approx(across, rel=0.1)


@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_a_frame_does_not_wait_for_the_next_packet(serve, monkeypatch, codec):
    sent = []
    cluster = matroska.cluster

    def counted(packet, seconds):
        sent.append(seconds)
        return cluster(packet, seconds)

    monkeypatch.setattr(matroska, "cluster", counted)
    source = open_source(serve("rtsp", UNUSED_PICTURE, fps=5, codec=codec).url)
    waiting = []
    for frame in source.pictures():
        waiting.append(len(sent) - 1 - frame.index)
        if len(waiting) == 6:
            source.stop()
    assert min(waiting) == 0


def test_frames_keep_the_streams_own_times_and_leave_nothing_open(serve):
    url = serve("rtsp", UNUSED_PICTURE, fps=20, codec="h264").url
    capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG)
    descriptors = len(list(Path("/dev/fd").iterdir()))
    threads = threading.active_count()
    time.sleep(0.5)  # so that packets are read all at once
    frames = stream_frames(capture, "stream")
    times = [seconds for seconds, _ in itertools.islice(frames, 10)]
    frames.close()
    assert len(list(Path("/dev/fd").iterdir())) <= descriptors
    assert threading.active_count() <= threads
    capture.release()
    if not cv2.__version__.startswith("4.8."):  # which stamps no undecoded packet
        assert np.median(np.diff(times)) == pytest.approx(1 / 20, abs=0.002)


@pytest.mark.parametrize("name", ["mp4v.avi", "mpg2.avi", "VP80.webm", "VP90.webm"])
def test_other_codecs_are_followed_live_and_refused_in_a_file(tmp_path, name):
    packets = []
    for height, width, _ in (FIRST_SHAPE, SECOND_SHAPE):
        path = str(tmp_path / name)
        writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*name[:4]), 25, (width, height))
        for grey in range(0, 200, 10):
            writer.write(np.full((height, width, 3), grey, np.uint8))
        writer.release()
        capture = cv2.VideoCapture(path, cv2.CAP_FFMPEG)
        codec = codec_of(capture)
        capture.set(cv2.CAP_PROP_FORMAT, -1)
        while capture.grab():
            packets.append(capture.retrieve()[1].tobytes())
    clusters = (matroska.cluster(packet, index / 25) for index, packet in enumerate(packets))
    path = tmp_path / "both.mkv"
    path.write_bytes(matroska.opening(codec.matroska_id) + b"".join(clusters))
    frames = stream_frames(cv2.VideoCapture(str(path), cv2.CAP_FFMPEG), "stream")
    assert [decode().shape for _, decode in frames] == [FIRST_SHAPE] * 20 + [SECOND_SHAPE] * 20
    with pytest.raises(Fs6dError, match="changes its frame size"):
        list(open_source(str(path)))


@pytest.mark.skipif(
    not hasattr(cv2, "VIDEOWRITER_PROP_RAW_VIDEO"), reason="OpenCV 4.8 cannot write the video"
)
def test_a_video_at_a_url_that_changes_shape_is_an_error(tmp_path):
    wide, tall = ((FIXTURES / f"{name}.h264").read_bytes() for name in ("96x48", "96x80"))
    (tmp_path / "v.h264").write_bytes(wide * 100 + tall)
    packets = cv2.VideoCapture(str(tmp_path / "v.h264"), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
    codec = cv2.VideoWriter.fourcc(*"H264")
    settings = [cv2.VIDEOWRITER_PROP_RAW_VIDEO, 1]
    video = cv2.VideoWriter(str(tmp_path / "v.avi"), cv2.CAP_FFMPEG, codec, 30, (96, 48), settings)
    while packets.grab():
        video.write(packets.retrieve()[1])
    video.release()
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        shapes = set()
        with pytest.raises(Fs6dError, match="changes its frame size"):
            for frame in open_source(f"http://127.0.0.1:{server.server_port}/v.avi").pictures():
                shapes.add(frame.rgb.shape)
        server.shutdown()
    assert shapes == {(48, 96, 3)}
