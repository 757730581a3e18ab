"""Serves a GStreamer pipeline on loopback: as RTSP, or as MPEG-TS over HTTP.

/usr/bin/python3 gstreamer_server.py rtsp|http PORT PIPELINE [CAPS]

SIGUSR1 gives CAPS to the pipeline's element named `shape`. Only the connections that are open
change, so a client that reconnects does not see it.
"""

import os
import signal
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import gi

gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

playing = []


def serve_http(port, description):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            sink = f"fdsink sync=false fd={os.dup(self.connection.fileno())}"
            pipeline = Gst.parse_launch(f"{description} ! {sink}")
            playing.append(pipeline)
            pipeline.set_state(Gst.State.PLAYING)
            self.rfile.read()  # until the client leaves

    server = HTTPServer(("127.0.0.1", int(port)), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def serve_rtsp(port, description):
    factory = GstRtspServer.RTSPMediaFactory()
    factory.set_launch(description)
    factory.connect("media-configure", lambda _, media: playing.append(media.get_element()))
    server = GstRtspServer.RTSPServer()
    server.set_address("127.0.0.1")
    server.set_service(port)
    server.get_mount_points().add_factory("/live", factory)
    server.attach(None)


def reshape(caps):
    for pipeline in playing:
        pipeline.get_by_name("shape").set_property("caps", Gst.Caps.from_string(caps))


def main(kind, port, description, caps=None):
    Gst.init(None)
    Gst.parse_launch(description)  # loads the plugins now, so that no client waits for them
    serve = serve_http if kind == "http" else serve_rtsp
    serve(port, description)
    GLib.unix_signal_add(GLib.PRIORITY_DEFAULT, signal.SIGUSR1, reshape, caps)
    print("ready", flush=True)
    GLib.MainLoop().run()


if __name__ == "__main__":
    main(*sys.argv[1:])
