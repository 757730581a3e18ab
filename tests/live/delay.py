"""Delay from capture to pose, from a stream faster than the pipeline.

python -m tests.live.delay [http|rtsp [FPS]]
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from fs6d_edge.cameras.sources import open_source
from tests.helpers import CLIP, INTRINSICS
from tests.live.servers import Run, Server

if __name__ == "__main__":
    kind = sys.argv[1] if sys.argv[1:] else "http"
    fps = int(sys.argv[2]) if sys.argv[2:] else 120
    with tempfile.TemporaryDirectory() as name:
        (server := Server(kind, Path(name), fps=fps)).start(
            next(open_source(str(CLIP)).pictures()).rgb
        )
        run = Run(Path(name), "--camera", server.url, "--intrinsics", INTRINSICS, "--no-track")
        run.wait_for(lambda line: line["poses"])
        time.sleep(5)
        run.stop()
        server.kill()
    lines = run.lines[10:]
    each = (lines[-1]["came"] - lines[0]["came"]) / (len(lines) - 1) * 1000
    delays = statistics.quantiles([(line["came"] - line["time"]) * 1000 for line in lines], n=20)
    print(f"{each:.1f} ms a frame, and {lines[-1]['dropped']} dropped")
    print(f"delay: median {delays[9]:.1f} ms, 95% {delays[18]:.1f} ms")
