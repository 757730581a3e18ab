"""Images, folders and videos: every frame, in order."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2

from fs6d_edge.core.errors import InputError
from fs6d_edge.core.images import IMAGE_SUFFIXES, list_images, read_image
from fs6d_edge.runtime.sources.base import USUAL_FPS, Frame, Source


def open_path(path: Path) -> Source:
    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
        paths = list_images(path) if path.is_dir() else [path]
        frames = (Frame(index, None, read_image(p)) for index, p in enumerate(paths))
        return Source(str(path), frames, consecutive=False)
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    if not capture.isOpened():
        raise InputError(
            f"{path} is damaged, or not a video or an image. Save it again as MP4, PNG or JPEG."
        )
    return open_video(capture, str(path))


def open_video(capture: cv2.VideoCapture, name: str) -> Source:
    return Source(name, _read(capture, name), frame_rate(capture))


def frame_rate(capture: cv2.VideoCapture) -> float:
    fps = capture.get(cv2.CAP_PROP_FPS)
    return fps if 0 < fps < 1000 else USUAL_FPS


def _read(capture: cv2.VideoCapture, name: str) -> Iterator[Frame]:
    expected, fps, seconds = capture.get(cv2.CAP_PROP_FRAME_COUNT), frame_rate(capture), 0.0
    try:
        for index in itertools.count():
            got, bgr = capture.read()
            if not got:
                break
            seconds = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            yield Frame(index, seconds, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
    finally:
        capture.release()
    # Some containers only estimate their count, from a duration and a rate that may vary.
    if index == 0 or max(index, seconds * fps) < 0.9 * expected - 2:
        raise InputError(
            f"{name} is damaged: it ends at frame {index} of {expected:.0f}. "
            "Copy or record it again."
        )
