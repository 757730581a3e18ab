"""Damage that OpenCV's decoders only write to standard error, while they return a picture."""

import os
import re
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.image_headers import JPEG_END

_DECODER_LINE = re.compile(
    rb"(?:Corrupt JPEG data|Premature end of JPEG|Invalid SOS|Inconsistent progression"
    rb"|libpng (?:error|warning)).*\n?"
)
_LOST_DATA = re.compile(rb"(?i)premature end|bad huffman|bad arithmetic|instead of RST|progression")
_SPARE_BYTES = re.compile(rb"(\d+) extraneous bytes before marker 0x(..)")
# Many webcams leave a few bytes before the markers of a sound frame.
_MOST_SPARE_BYTES = 8
_MISSING_GREY = 128  # what libjpeg fills in once its data has run out
_END_MARKER = b"d9"  # as libjpeg names the end of a picture
_TAIL_BYTES = 4096  # how near the end of a file its padding is looked for
_STANDARD_ERROR = 2

# Standard error belongs to the whole process, so only one thread at a time may borrow it.
_borrowing = threading.Lock()
if sys.platform != "win32":
    os.register_at_fork(
        before=_borrowing.acquire,
        after_in_parent=_borrowing.release,
        after_in_child=_borrowing.release,
    )


def decode_whole(data: bytes, flags: int) -> Array | None:
    """An image file's BGR pixels, or None if any of them are damaged."""
    zeros_before_the_end = bytes(_MOST_SPARE_BYTES) + JPEG_END
    padded = zeros_before_the_end in data[-_TAIL_BYTES:]
    with suppress(cv2.error):
        return whole_picture(lambda: cv2.imdecode(np.frombuffer(data, np.uint8), flags), padded)
    return None


def whole_picture(decode: Callable[[], Array | None], padded: bool) -> Array | None:
    """What `decode` returns, or None if libjpeg found damage while it ran.

    With `padded`, any number of spare bytes may come before the JPEG's end.
    """
    pixels, said = _listening(decode)
    if pixels is None or _LOST_DATA.search(said):
        return None
    for count, marker in _SPARE_BYTES.findall(said):
        is_padding = padded and marker == _END_MARKER
        if int(count) > _MOST_SPARE_BYTES and not is_padding:
            return None
    # libjpeg gives only its first warning, so a harmless one can hide a loss.
    if b"JPEG" in said and (pixels[-1, -1] == _MISSING_GREY).all():
        return None
    return pixels


def _listening(decode: Callable[[], Array | None]) -> tuple[Array | None, bytes]:
    """The pixels, and what the decoder said. All else on standard error is passed on."""
    with _borrowing, tempfile.TemporaryFile(buffering=0) as heard:
        original = os.dup(_STANDARD_ERROR)
        try:
            os.dup2(heard.fileno(), _STANDARD_ERROR)
            pixels = decode()
        finally:
            os.dup2(original, _STANDARD_ERROR)
            os.close(original)
            heard.seek(0)
            text = heard.read()
            other_lines = _DECODER_LINE.sub(b"", text)
            if other_lines:
                os.write(_STANDARD_ERROR, other_lines)
    return pixels, b"".join(_DECODER_LINE.findall(text))
