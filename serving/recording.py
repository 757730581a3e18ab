"""Overlays written to a video, or to an image for a single frame."""

import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

import cv2

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.files import atomic
from fs6d_edge.core.images import IMAGE_SUFFIXES, encode_image
from fs6d_edge.serving.growing_file import growing_file

AddFrame = Callable[[Array], None]
_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}
_PIPE_BYTES = 1 << 20


def recording(path: Path, fps: float, live: bool = False) -> AbstractContextManager[AddFrame]:
    """Yield the function that adds a frame. The file appears if the block ends well.

    What a live source gave cannot be had again, so it appears at once and outlasts a kill.
    """
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        return _image(path, live)
    if suffix not in _CODECS:
        raise InputError(f"Cannot record as {path.name}. End the name in .mp4, .avi, .png or .jpg.")
    if live and suffix == ".mp4" and os.name == "posix":
        return _fragmented_mp4(path, fps)
    return _video(path, fps, live)


@contextmanager
def _image(path: Path, live: bool) -> Iterator[AddFrame]:
    has_frame = False
    with growing_file(path, live) as append:

        def add(rgb: Array) -> None:
            nonlocal has_frame
            if has_frame:
                raise InputError(
                    f"{path.name} holds one frame and the input has more. Record as .mp4."
                )
            append(encode_image(rgb, path.suffix.lower()))
            has_frame = True

        yield add


@contextmanager
def _video(path: Path, fps: float, live: bool) -> Iterator[AddFrame]:
    frames_added = 0
    with ExitStack() as publish:
        scratch = publish.enter_context(atomic(path))
        with _encoding(scratch, path, fps) as encode:

            def add(rgb: Array) -> None:
                nonlocal frames_added
                encode(rgb)
                frames_added += 1
                if live:  # an AVI plays without its index, so it can have its name at once
                    publish.close()

            yield add
        written = path if live and frames_added else scratch
        # OpenCV says nothing of a full disk, but the file then lacks its index.
        if _frames_in(written) < max(frames_added, 1):
            raise InputError(f"{path} could not be written whole. Free some disk space.")


@contextmanager
def _fragmented_mp4(path: Path, fps: float) -> Iterator[AddFrame]:
    """A plain MP4 is unreadable without the index at its end. This has one every twelve frames.

    FFmpeg writes fragments for the suffix .ismv, and holds none back if it writes to a pipe.
    """
    with (
        growing_file(path, live=True) as append,
        tempfile.TemporaryDirectory() as folder,
        ThreadPoolExecutor(1) as pool,
    ):
        read_end, write_end = os.pipe()
        copying = pool.submit(_copy_pipe, read_end, append)
        try:
            pipe = Path(folder) / "pipe.ismv"
            pipe.symlink_to(f"/dev/fd/{write_end}")
            with _encoding(pipe, path, fps) as encode:

                def add(rgb: Array) -> None:
                    if copying.done():
                        copying.result()  # raises what stopped it, such as a full disk
                    encode(rgb)

                yield add
        finally:
            os.close(write_end)
        copying.result()


def _copy_pipe(read_end: int, append: Callable[[bytes], None]) -> None:
    with os.fdopen(read_end, "rb", buffering=0) as pipe:
        while piece := pipe.read(_PIPE_BYTES):
            append(piece)


@contextmanager
def _encoding(target: Path, path: Path, fps: float) -> Iterator[AddFrame]:
    """Encode into `target` what will be known as `path`, at the first frame's size."""
    writer = cv2.VideoWriter()
    codec = cv2.VideoWriter.fourcc(*_CODECS[path.suffix.lower()])
    size = None

    def encode(rgb: Array) -> None:
        nonlocal size
        if size is None:
            height, width = rgb.shape[:2]
            size = (width, height)
            if not writer.open(str(target), codec, fps, size):
                raise InputError(
                    f"OpenCV cannot write {path.name} at {width}×{height}. Record as .avi."
                )
        # OpenCV silently drops a frame of another size.
        writer.write(cv2.cvtColor(cv2.resize(rgb, size), cv2.COLOR_RGB2BGR))

    try:
        yield encode
    finally:
        writer.release()


def _frames_in(path: Path) -> float:
    return cv2.VideoCapture(str(path), cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT)
