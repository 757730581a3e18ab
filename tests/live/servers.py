"""A real MJPEG server and a real RTSP server, on loopback, that can be killed and stalled."""

import json
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

from fs6d_edge.core.images import write_image

MJPEG = """
import functools, itertools, sys, time
import cv2, numpy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
port, picture, fps = int(sys.argv[1]), sys.argv[2], float(sys.argv[3])
@functools.cache
def takes(data):
    "Like a sensor's, no frame is the same as the last, unless the camera is frozen."
    bgr = cv2.imdecode(numpy.frombuffer(data, numpy.uint8), cv2.IMREAD_COLOR)
    bgr[:8, :8] ^= 16
    return data, data if sys.argv[4] == "True" else cv2.imencode(".jpg", bgr)[1].tobytes()
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=f")
        self.end_headers()
        for number in itertools.count():
            data = takes(open(picture, "rb").read())[number % 2]
            head = f"--f\\r\\nContent-Type: image/jpeg\\r\\nContent-Length: {len(data)}\\r\\n\\r\\n"
            self.wfile.write(head.encode() + data + b"\\r\\n")
            time.sleep(1 / fps)
server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
print("ready", flush=True)
server.serve_forever()
"""
RTSP = """
import sys, gi
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer
Gst.init(None)
server, media = GstRtspServer.RTSPServer(), GstRtspServer.RTSPMediaFactory()
server.set_address("127.0.0.1")
server.set_service(sys.argv[1])
media.set_launch(
    f"filesrc location={sys.argv[2]} ! jpegdec ! imagefreeze is-live=true "
    f"! video/x-raw,framerate={sys.argv[3]}/1 ! compositor name=mix "
    f"! video/x-raw,format=I420,{sys.argv[5]} "  # or it may start at the size of the noise
    "! x264enc tune=zerolatency speed-preset=ultrafast "
    "key-int-max=15 bitrate=8000 ! rtph264pay name=pay0 config-interval=-1 "
    "videotestsrc is-live=true pattern=snow "  # a corner of noise, as a sensor has
    f"! video/x-raw,width=16,height=16,framerate={sys.argv[3]}/1 ! mix."
)
server.get_mount_points().add_factory("/live", media)
server.attach(None)
Gst.ElementFactory.make("x264enc")
print("ready", flush=True)
GLib.MainLoop().run()
"""
RESHAPING = """
import os, signal, sys, threading, gi
from http.server import BaseHTTPRequestHandler, HTTPServer
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer
Gst.init(None)
port, picture, fps, kind, codec = sys.argv[1:]
encoder = {
    "h264": "x264enc tune=zerolatency speed-preset=ultrafast key-int-max=5 ! h264parse",
    "h265": "x265enc tune=zerolatency speed-preset=ultrafast key-int-max=5 ! h265parse",
    "reordered": "x264enc speed-preset=superfast key-int-max=9 bframes=2 b-adapt=false "
    "rc-lookahead=0 threads=1 ! h264parse",
}[codec]
source = (
    f"videotestsrc is-live=true pattern=snow ! capsfilter name=shape "
    f"caps=video/x-raw,format=I420,width=160,height=96,framerate={fps}/1 ! {encoder}"
)
pipelines = []
def reshape():
    "Only the connections that are open change, so a client that reconnects does not see it."
    caps = Gst.Caps.from_string(f"video/x-raw,format=I420,width=128,height=144,framerate={fps}/1")
    for pipeline in pipelines:
        pipeline.get_by_name("shape").set_property("caps", caps)
    return True
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        sink = f"fdsink sync=false fd={os.dup(self.connection.fileno())}"
        pipelines.append(Gst.parse_launch(f"{source} ! mpegtsmux ! {sink}"))
        pipelines[-1].set_state(Gst.State.PLAYING)
        self.rfile.read()
if kind == "http":
    server = HTTPServer(("127.0.0.1", int(port)), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
else:
    server, media = GstRtspServer.RTSPServer(), GstRtspServer.RTSPMediaFactory()
    server.set_address("127.0.0.1")
    server.set_service(port)
    media.set_launch(f"{source} ! rtp{'h265' if codec == 'h265' else 'h264'}pay name=pay0")
    media.connect("media-configure", lambda _, one: pipelines.append(one.get_element()))
    server.get_mount_points().add_factory("/live", media)
    server.attach(None)
GLib.unix_signal_add(GLib.PRIORITY_DEFAULT, signal.SIGUSR1, reshape)
print("ready", flush=True)
GLib.MainLoop().run()
"""
SYSTEM_PYTHON = "/usr/bin/python3"  # Debian's GStreamer bindings are for this one


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    def __init__(self, kind, folder, fps=15, frozen=False, codec=None):
        """With a `codec`, it serves noise that can be told to `reshape`."""
        self.codec = codec
        self.frozen = frozen
        self.kind, self.port, self.picture, self.fps = kind, free_port(), folder / "live.jpg", fps
        self.url, self.process = f"{kind}://robot:s3cret@127.0.0.1:{self.port}/live", None

    def start(self, rgb):
        """Whether it started."""
        write_image(self.picture, rgb)
        python, program = (sys.executable, MJPEG) if self.kind == "http" else (SYSTEM_PYTHON, RTSP)
        options = [str(self.frozen), f"width={rgb.shape[1]},height={rgb.shape[0]}"]
        if self.codec:
            python = SYSTEM_PYTHON
            program = RESHAPING
            options = [self.kind, self.codec]
        if not Path(python).exists():
            return False
        command = [python, "-c", program, str(self.port), self.picture, str(self.fps), *options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        return self.process.stdout.readline() == b"ready\n"

    def reshape(self):
        self.process.send_signal(signal.SIGUSR1)

    def stall(self, stalled):
        self.process.send_signal(signal.SIGSTOP if stalled else signal.SIGCONT)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process.stdout.close()


class Run:
    """`fs6d-edge run --output -` in the background, with the time at which each line came."""

    def __init__(self, folder, *arguments, prelude=""):
        program = f"{prelude}\nfrom fs6d_edge.cli.main import main; main()"
        command = [sys.executable, "-c", program, "run", "--no-window", "--output", "-"]
        self.log, self.lines, self._queue = folder / "stderr.txt", [], queue.Queue()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, *map(str, arguments)], stdout=subprocess.PIPE, stderr=log, cwd=folder
            )
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self.lines.append(json.loads(line) | {"came": time.time()})
            self._queue.put(self.lines[-1])
        self._queue.put(None)

    def wait_for(self, wanted, seconds=30):
        """The first line from now on that is `wanted`."""
        since = time.time()
        while (left := since + seconds - time.time()) > 0:
            try:
                line = self._queue.get(timeout=left)
            except queue.Empty:
                break
            if line is None:
                break
            if line["came"] >= since and wanted(line):
                return line
        raise AssertionError(f"{self.lines[-3:]}\n{self.log.read_text()}")

    def stop(self):
        self.process.terminate()
        return self.process.wait(20)
