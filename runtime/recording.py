"""Overlays written to a video, or to an image for a single frame."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.files import atomic
from fs6d_edge.core.images import IMAGE_SUFFIXES, encode_image

_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}


@contextmanager
def recording(path: Path, fps: float) -> Iterator[Callable[[Array], None]]:
    """Yield the function that adds a frame. The file appears if the block ends well."""
    suffix = path.suffix.lower()
    if suffix not in (*_CODECS, *IMAGE_SUFFIXES):
        raise InputError(f"Cannot record as {path.name}. End the name in .mp4, .avi, .png or .jpg.")
    writer, sizes = cv2.VideoWriter(), list[tuple[int, int]]()

    def add(rgb: Array) -> None:
        first = not sizes
        if first:
            sizes.append((rgb.shape[1], rgb.shape[0]))
        if suffix in IMAGE_SUFFIXES:
            if not first:
                raise InputError(
                    f"{path.name} holds one frame and the input has more. Record as .mp4."
                )
            scratch.write_bytes(encode_image(rgb, suffix))
            return
        if first and not writer.open(
            str(scratch), cv2.VideoWriter.fourcc(*_CODECS[suffix]), fps, sizes[0]
        ):
            raise InputError(
                f"OpenCV cannot write {path.name} at {sizes[0][0]}×{sizes[0][1]}. Record as .avi."
            )
        # OpenCV silently drops a frame of another size.
        writer.write(cv2.cvtColor(cv2.resize(rgb, sizes[0]), cv2.COLOR_RGB2BGR))

    with atomic(path) as scratch:
        try:
            yield add
        finally:
            writer.release()
