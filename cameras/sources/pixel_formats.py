"""The pixel formats that a V4L2 device offers. OpenCV cannot say, if it cannot read any."""

import itertools
import os
import struct
from contextlib import suppress
from pathlib import Path

# The four colour orders at each depth that a Jetson's video input gives.
BAYER_FORMATS = frozenset(
    {
        *("BA81", "GBRG", "GRBG", "RGGB"),
        *("BG10", "GB10", "BA10", "RG10"),
        *("BG12", "GB12", "BA12", "RG12"),
        *("BG14", "GB14", "GR14", "RG14"),
        *("BYR2", "GB16", "GR16", "RG16"),
    }
)
# From linux/videodev2.h. Of struct v4l2_fmtdesc, only index, type and pixelformat are used.
_VIDIOC_ENUM_FMT = 0xC0405602
_VIDEO_CAPTURE = 1
_DESCRIPTION = struct.Struct("II36x4s16x")


def pixel_formats(device: Path) -> set[str]:
    """Four-character codes, such as UYVY. There are none if the device cannot be opened."""
    import fcntl  # which only Unix has

    formats = set()
    with suppress(OSError):  # an error is also how the driver ends its list
        descriptor = os.open(device, os.O_RDONLY | os.O_NONBLOCK)
        try:
            for index in itertools.count():
                description = bytearray(_DESCRIPTION.pack(index, _VIDEO_CAPTURE, b""))
                fcntl.ioctl(descriptor, _VIDIOC_ENUM_FMT, description)
                _, _, code = _DESCRIPTION.unpack(description)
                formats.add(code.decode(errors="replace"))
        finally:
            os.close(descriptor)
    return formats
