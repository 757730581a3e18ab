"""Serves a picture as MJPEG on loopback, and follows any change to its file.

python mjpeg_server.py PORT PICTURE FPS [frozen]
"""

import functools
import itertools
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np


@functools.cache
def with_a_corner_changed(jpeg):
    bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    bgr[:8, :8] ^= 16
    _, encoded = cv2.imencode(".jpg", bgr)
    return encoded.tobytes()


def serve(port, picture, fps, is_frozen):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=f")
            self.end_headers()
            for number in itertools.count():
                jpeg = picture.read_bytes()
                # Like a sensor's, no frame is the same as the last.
                if number % 2 and not is_frozen:
                    jpeg = with_a_corner_changed(jpeg)
                head = f"--f\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")
                time.sleep(1 / fps)

    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    print("ready", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    port, picture, fps, *flags = sys.argv[1:]
    serve(int(port), Path(picture), float(fps), "frozen" in flags)
