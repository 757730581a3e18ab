"""Overlays written to a video, or to an image for a single frame."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.files import atomic
from fs6d_edge.core.images import IMAGE_SUFFIXES, encode_image

_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}


@contextmanager
def recording(path: Path, fps: float, live: bool = False) -> Iterator[Callable[[Array], None]]:
    """Yield the function that adds a frame. The file appears if the block ends well.

    What a live source gave cannot be had again, so it is kept after an error too.
    """
    suffix = path.suffix.lower()
    if suffix not in (*_CODECS, *IMAGE_SUFFIXES):
        raise InputError(f"Cannot record as {path.name}. End the name in .mp4, .avi, .png or .jpg.")
    writer, size, count = cv2.VideoWriter(), (0, 0), 0

    def add(rgb: Array) -> None:
        nonlocal size, count
        if suffix in IMAGE_SUFFIXES:
            if count:
                raise InputError(
                    f"{path.name} holds one frame and the input has more. Record as .mp4."
                )
            scratch.write_bytes(encode_image(rgb, suffix))
        else:
            size = size if count else (rgb.shape[1], rgb.shape[0])
            codec = cv2.VideoWriter.fourcc(*_CODECS[suffix])
            if not count and not writer.open(str(scratch), codec, fps, size):
                raise InputError(
                    f"OpenCV cannot write {path.name} at {size[0]}×{size[1]}. Record as .avi."
                )
            # OpenCV silently drops a frame of another size.
            writer.write(cv2.cvtColor(cv2.resize(rgb, size), cv2.COLOR_RGB2BGR))
        count += 1

    def finish() -> None:
        writer.release()
        # OpenCV says nothing of a full disk, but the file then lacks its index.
        if suffix in _CODECS and _frames_in(scratch) < max(count, 1):
            raise InputError(f"{path} could not be written whole. Free some disk space.")

    with ExitStack() as publish:
        scratch = publish.enter_context(atomic(path))
        try:
            yield add
        except BaseException:
            if live and count:
                finish()
                publish.close()
            writer.release()
            raise
        finish()


def _frames_in(path: Path) -> float:
    return cv2.VideoCapture(str(path), cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT)
