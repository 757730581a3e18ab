"""V4L2 cameras as files in a folder: a made-up /dev and /sys, and OpenCV's capture of them."""

import errno
import time
from pathlib import Path

import cv2
import numpy as np

from fs6d_edge.core.files import write_bytes

GREATEST_WIDTH = 1280
# As linux/videodev2.h has them.
VIDIOC_ENUM_FMT = 0xC0405602
VIDEO_CAPTURE = 1
DESCRIPTION_BYTES = 64
INDEX_BYTE = 0
TYPE_BYTE = 4
CODE_BYTES = slice(44, 48)


class Capture:
    """Gives frames of the grey that is written in its node, for as long as that stays the same."""

    def __init__(self, path):
        self.node = Path(path)
        self.settings = {cv2.CAP_PROP_FRAME_WIDTH: 640, cv2.CAP_PROP_FRAME_HEIGHT: 480}
        self.grey = self._grey_now()

    def isOpened(self):
        return self.grey is not None

    def set(self, key, value):
        if key == cv2.CAP_PROP_FRAME_WIDTH:
            value = min(value, GREATEST_WIDTH)
        self.settings[key] = value

    def get(self, key):
        return self.settings.get(key, 0)

    def grab(self):
        time.sleep(0.01)
        return self._grey_now() == self.grey

    def retrieve(self):
        return True, np.full((48, 64, 3), self.grey, np.uint8)

    def release(self):
        pass

    def _grey_now(self):
        return int(self.node.read_text()) if self.node.exists() else None


class Machine:
    """A computer that cameras are plugged into."""

    def __init__(self, folder):
        self.devices = folder / "dev"
        self.descriptions = folder / "sys"
        self.captures = []
        self._usb = folder / "usb"
        self._formats = {}

    def plug(self, node, model, grey=0, serial="A1", formats=("YUYV", "MJPG")):
        """In place of any other camera at that node. Returns the node's path."""
        self._formats[node] = formats
        port = self._usb / f"port-{serial}"
        (port / "interface").mkdir(parents=True, exist_ok=True)
        write_bytes(port / "serial", serial.encode())
        write_bytes(self.descriptions / node / "name", model.encode())
        link = self.descriptions / node / "device"
        link.unlink(missing_ok=True)
        link.symlink_to(port / "interface")
        # Last, so that a reader in another thread never finds it under the old description.
        write_bytes(self.devices / node, str(grey).encode())
        return self.devices / node

    def open_capture(self, path, api):
        """Stands for cv2.VideoCapture."""
        self.captures.append(Capture(path))
        return self.captures[-1]

    def ioctl(self, descriptor, request, description):
        """Stands for fcntl.ioctl, which is asked only for a camera's formats."""
        assert request == VIDIOC_ENUM_FMT
        assert len(description) == DESCRIPTION_BYTES
        assert description[TYPE_BYTE] == VIDEO_CAPTURE
        node = Path(f"/proc/self/fd/{descriptor}").resolve().name
        index = description[INDEX_BYTE]
        if index >= len(self._formats[node]):
            raise OSError(errno.EINVAL, "Invalid argument")
        description[CODE_BYTES] = self._formats[node][index].encode()
