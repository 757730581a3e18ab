import os

import pytest

from tests.live.servers import Run, Server


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(kind, rgb, **options):
        servers.append(server := Server(kind, tmp_path, **options))
        if not server.start(rgb):
            assert not os.environ.get("CI"), "CI must have GStreamer's RTSP server"
            pytest.skip(
                "needs gir1.2-gst-rtsp-server-1.0, python3-gi and gstreamer1.0-plugins-ugly"
            )
        return server

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def run(tmp_path):
    runs = []

    def start(*arguments, **options):
        runs.append(Run(tmp_path, *arguments, **options))
        return runs[-1]

    yield start
    for one in runs:
        one.process.kill()
