"""Images, folders and videos: every frame, in order."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2

from fs6d_edge.cameras.sources.base import Frame, Source
from fs6d_edge.cameras.sources.captures import frame_rate, stamp_s
from fs6d_edge.cameras.sources.codecs import codec_of
from fs6d_edge.cameras.sources.coded_sizes import unstretched
from fs6d_edge.cameras.sources.containers import is_cut_short
from fs6d_edge.cameras.sources.decoders import decoder_for
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.images import IMAGE_SUFFIXES, list_images, read_images

# A whole file may state more frames than it shows: it was trimmed, or its sound runs on.
_LEAST_SHARE_OF_A_WHOLE_FILE = 0.9
_MOST_MISCOUNTED_FRAMES = 2


def open_path(path: Path) -> Source:
    """An image, a folder of images or a video."""
    if path.is_dir():
        return _open_stills(list_images(path), str(path))
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return _open_stills([path], str(path))
    return _open_video_file(path)


def open_video(capture: cv2.VideoCapture, name: str) -> Source:
    """A video whose file cannot be examined. It must give all the frames that it states."""
    return Source(name, _read(capture, name, least_share=1.0), frame_rate(capture))


def _open_stills(paths: list[Path], name: str) -> Source:
    stills = (Frame(index, None, rgb) for index, rgb in enumerate(read_images(paths)))
    return Source(name, stills, consecutive=False)


def _open_video_file(path: Path) -> Source:
    def open_file() -> cv2.VideoCapture:
        return cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)

    capture = open_file()
    if not capture.isOpened():
        raise InputError(
            f"{path} is damaged, or not a video or an image. Save it again as MP4, PNG or JPEG."
        )
    if not path.is_file():  # a pipe can be read only once
        return open_video(capture, str(path))
    if is_cut_short(path):
        raise InputError(f"{path} is damaged: its end is missing. Copy or record it again.")
    video = _read(capture, str(path), _LEAST_SHARE_OF_A_WHOLE_FILE)
    frames = unstretched(video, str(path), codec_of(capture), open_file)
    return Source(str(path), frames, frame_rate(capture))


def _read(capture: cv2.VideoCapture, name: str, least_share: float) -> Iterator[Frame]:
    """Every frame. It is an error if they are fewer than `least_share` of the number stated."""
    expected = capture.get(cv2.CAP_PROP_FRAME_COUNT)
    fps = frame_rate(capture)
    decode = decoder_for(capture, name)
    seconds = 0.0
    try:
        for index in itertools.count():
            grabbed = capture.grab()
            # A frame that cannot be decoded looks like the end, until the next one is asked for.
            if not grabbed and not capture.grab():
                break
            bgr = decode() if grabbed else None
            if bgr is None:
                raise InputError(f"{name} is damaged at frame {index}. Copy or record it again.")
            # OpenCV may have no time for a frame that it did not decode itself.
            seconds = stamp_s(capture) or index / fps
            yield Frame(index, seconds, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
    finally:
        capture.release()
    # Some containers only estimate their count, from a duration and a rate that may vary.
    reached = max(index, seconds * fps)
    if index == 0 or reached < least_share * expected - _MOST_MISCOUNTED_FRAMES:
        raise InputError(
            f"{name} is damaged: it ends at frame {index} of {expected:.0f}. "
            "Copy or record it again."
        )
