"""Opening an FFmpeg capture that holds no frame back."""

import itertools
import os
import threading

import cv2

_VARIABLE = "OPENCV_FFMPEG_CAPTURE_OPTIONS"
_setting_options = threading.Lock()


def open_capture(address: str, options: str, open_s: float, read_s: float) -> cv2.VideoCapture:
    """OpenCV takes FFmpeg's `options` only from the environment. The user's own replace them."""
    settings = {
        cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: round(open_s * 1000),
        cv2.CAP_PROP_READ_TIMEOUT_MSEC: round(read_s * 1000),
        cv2.CAP_PROP_N_THREADS: 1,  # each further thread holds a frame back
    }
    keys_and_values = list(itertools.chain.from_iterable(settings.items()))
    with _setting_options:
        is_ours = _VARIABLE not in os.environ
        os.environ.setdefault(_VARIABLE, options)
        try:
            return cv2.VideoCapture(address, cv2.CAP_FFMPEG, keys_and_values)
        finally:
            if is_ours:
                os.environ.pop(_VARIABLE, None)
