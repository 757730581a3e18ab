"""Delay from capture to pose, from a stream faster than the pipeline.

python -m tests.live.delay [http|rtsp [FPS]]
"""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from fs6d_edge.cameras.sources import open_source
from tests.helpers import CLIP, INTRINSICS
from tests.live.servers import Run, Server

MEASURED_S = 5
WARM_UP_LINES = 10


def lines_of_a_run(kind, fps):
    rgb = next(open_source(str(CLIP)).pictures()).rgb
    with tempfile.TemporaryDirectory() as name, closing(Server(kind, Path(name), fps)) as server:
        server.start(rgb)
        run = Run(Path(name), "--camera", server.url, "--intrinsics", INTRINSICS, "--no-track")
        run.wait_for(lambda line: line["poses"])
        time.sleep(MEASURED_S)
        run.stop()
    return run.lines[WARM_UP_LINES:]


def main(kind="http", fps=120):
    lines = lines_of_a_run(kind, int(fps))
    period_ms = np.diff([line["came"] for line in lines]).mean() * 1000
    delays_ms = [(line["came"] - line["time"]) * 1000 for line in lines]
    median_ms, high_ms = np.percentile(delays_ms, [50, 95])
    print(f"{period_ms:.1f} ms a frame, and {lines[-1]['dropped']} dropped")
    print(f"delay: median {median_ms:.1f} ms, 95% {high_ms:.1f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
