"""Real MJPEG and RTSP servers on loopback, which can be killed and stalled, and a run to watch."""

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
from tests.live.waiting import PATIENCE_S

MJPEG_SERVER = Path(__file__).with_name("mjpeg_server.py")
GSTREAMER_SERVER = Path(__file__).with_name("gstreamer_server.py")
SYSTEM_PYTHON = "/usr/bin/python3"  # Debian's GStreamer bindings are for this one

# Of the noise that a server with a codec gives, before and after `reshape`.
FIRST_SHAPE = (96, 160, 3)
SECOND_SHAPE = (144, 128, 3)
ENCODERS = {
    "h264": "x264enc tune=zerolatency speed-preset=ultrafast key-int-max=5 ! h264parse",
    "h265": "x265enc tune=zerolatency speed-preset=ultrafast key-int-max=5 ! h265parse",
    "reordered": "x264enc speed-preset=superfast key-int-max=9 bframes=2 b-adapt=false "
    "rc-lookahead=0 threads=1 ! h264parse",
}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """A camera on the network, of the `kind` "http" or "rtsp".

    It shows the file `picture` or, with a `codec`, noise that can be told to `reshape`.
    """

    def __init__(self, kind, folder, fps=15, frozen=False, codec=None):
        self.kind = kind
        self.fps = fps
        self.frozen = frozen
        self.codec = codec
        self.picture = folder / "live.jpg"
        self.process = None
        # Bound but not listening, so that no other program gets the port while the server is down.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        _, self.port = self._reservation.getsockname()
        self.url = f"{kind}://robot:s3cret@127.0.0.1:{self.port}/live"

    def start(self, rgb=None):
        """Returns whether it started."""
        if self.codec:
            command = self._noise_command()
        else:
            write_image(self.picture, rgb)
            command = self._mjpeg_command() if self.kind == "http" else self._rtsp_command(rgb)
        python, *arguments = command
        if not Path(python).exists():
            return False
        self.process = subprocess.Popen(
            [python, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        return self.process.stdout.readline() == b"ready\n"

    def reshape(self):
        self.process.send_signal(signal.SIGUSR1)

    def stall(self, stalled):
        self.process.send_signal(signal.SIGSTOP if stalled else signal.SIGCONT)

    def kill(self):
        """It keeps its port, and can be started again."""
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process.stdout.close()

    def close(self):
        self.kill()
        self._reservation.close()

    def _mjpeg_command(self):
        flags = ["frozen"] if self.frozen else []
        return [sys.executable, MJPEG_SERVER, self.port, self.picture, self.fps, *flags]

    def _rtsp_command(self, rgb):
        height, width, _ = rgb.shape
        rate = f"framerate={self.fps}/1"
        picture = f"filesrc location={self.picture} ! jpegdec ! imagefreeze is-live=true"
        # A corner of noise, as a sensor has. With no size given, the mix may start at the noise's.
        noise = f"videotestsrc is-live=true pattern=snow ! video/x-raw,width=16,height=16,{rate}"
        mix = f"compositor name=mix ! video/x-raw,format=I420,width={width},height={height}"
        encoder = "x264enc tune=zerolatency speed-preset=ultrafast key-int-max=15 bitrate=8000"
        pipeline = (
            f"{picture} ! video/x-raw,{rate} ! {mix} ! {encoder} "
            f"! rtph264pay name=pay0 config-interval=-1 {noise} ! mix."
        )
        return [SYSTEM_PYTHON, GSTREAMER_SERVER, "rtsp", self.port, pipeline]

    def _noise_command(self):
        pipeline = (
            "videotestsrc is-live=true pattern=snow "
            f"! capsfilter name=shape caps={self._caps(FIRST_SHAPE)} "
            f"! {ENCODERS[self.codec]} ! {self._packer()}"
        )
        later_caps = self._caps(SECOND_SHAPE)
        return [SYSTEM_PYTHON, GSTREAMER_SERVER, self.kind, self.port, pipeline, later_caps]

    def _caps(self, shape):
        height, width, _ = shape
        return f"video/x-raw,format=I420,width={width},height={height},framerate={self.fps}/1"

    def _packer(self):
        if self.kind == "http":
            return "mpegtsmux"
        return "rtph265pay name=pay0" if self.codec == "h265" else "rtph264pay name=pay0"


class Run:
    """`fs6d-edge run --output -` in the background, with the time at which each line came."""

    def __init__(self, folder, *arguments, prelude=""):
        program = f"{prelude}\nfrom fs6d_edge.cli.main import main; main()"
        command = [sys.executable, "-c", program, "run", "--no-window", "--output", "-"]
        self.log = folder / "stderr.txt"
        self.lines = []
        self._unread = queue.Queue()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, *map(str, arguments)], stdout=subprocess.PIPE, stderr=log, cwd=folder
            )
        threading.Thread(target=self._read, daemon=True).start()

    def wait_for(self, wanted, seconds=PATIENCE_S):
        """The first line from now on that is `wanted`."""
        since = time.time()
        deadline = since + seconds
        while time.time() < deadline:
            try:
                line = self._unread.get(timeout=max(deadline - time.time(), 0))
            except queue.Empty:
                break
            if line is None:  # the run has ended
                break
            if line["came"] >= since and wanted(line):
                return line
        raise AssertionError(f"{self.lines[-3:]}\n{self.log.read_text()}")

    def stop(self):
        """Returns its exit status."""
        self.process.terminate()
        return self.process.wait(PATIENCE_S)

    def _read(self):
        for text in self.process.stdout:
            line = json.loads(text) | {"came": time.time()}
            self.lines.append(line)
            self._unread.put(line)
        self._unread.put(None)
