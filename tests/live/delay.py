"""Delay from capture to pose, from a stream faster than the pipeline: python -m tests.live.delay"""

import statistics
import tempfile
import time
from pathlib import Path

from fs6d_edge.runtime.sources import open_source
from tests.helpers import CLIP, INTRINSICS
from tests.live.servers import Run, Server

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        (server := Server("http", Path(name), fps=120)).start(
            next(open_source(str(CLIP)).pictures()).rgb
        )
        run = Run(Path(name), "--camera", server.url, "--intrinsics", INTRINSICS, "--no-track")
        time.sleep(6)
        run.stop()
        server.kill()
    lines = run.lines[10:]
    each = (lines[-1]["came"] - lines[0]["came"]) / (len(lines) - 1) * 1000
    delays = statistics.quantiles([(line["came"] - line["time"]) * 1000 for line in lines], n=20)
    print(f"{each:.1f} ms a frame, and {lines[-1]['dropped']} dropped")
    print(f"delay: median {delays[9]:.1f} ms, 95% {delays[18]:.1f} ms")
