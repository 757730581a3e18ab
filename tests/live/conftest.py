import os

import pytest

from fs6d_edge.cameras.sources import open_source
from tests.live.servers import Run, Server


@pytest.fixture
def serve(tmp_path):
    """Starts a `Server`, which is killed after the test."""
    servers = []

    def start(kind, rgb=None, **options):
        server = Server(kind, tmp_path, **options)
        servers.append(server)
        if not server.start(rgb):
            assert not os.environ.get("CI"), "CI must have GStreamer's RTSP server"
            pytest.skip(
                "needs gir1.2-gst-rtsp-server-1.0, python3-gi and gstreamer1.0-plugins-ugly"
            )
        return server

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def run(tmp_path):
    """Starts a `Run`, which is killed after the test."""
    runs = []

    def start(*arguments, **options):
        runs.append(Run(tmp_path, *arguments, **options))
        return runs[-1]

    yield start
    for started in runs:
        started.process.kill()
        started.process.wait()


@pytest.fixture
def connect(monkeypatch):
    """As `open_source`. After the test, and before its patches are undone, the thread has ended."""
    sources = []

    def start(*arguments, **options):
        sources.append(open_source(*arguments, **options))
        return sources[-1]

    yield start
    for source in sources:
        source.stop()
        list(source)  # the end of the iteration waits for the thread
