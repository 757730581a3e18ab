"""Image files. Pixels are RGB, uint8, height x width x 3 everywhere in the package."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError, brief
from fs6d_edge.core.files import write_bytes

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")


def read_image(path: Path) -> Array:
    try:
        data = np.fromfile(path, np.uint8)
    except OSError as error:
        raise InputError(f"Cannot read image {path}: {brief(error)}. Check the path.") from error
    with _decoders_silenced():
        bgr = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
    if bgr is None:
        raise InputError(f"{path} is damaged or not an image. Save it again as PNG or JPEG.")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


@contextmanager
def _decoders_silenced() -> Iterator[None]:
    """libpng and libjpeg write to standard error themselves, and never name the file."""
    kept, sink = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(sink, 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        os.close(sink)


def encode_image(rgb: Array, suffix: str) -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()


def write_image(path: Path, rgb: Array) -> None:
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        raise InputError(f"Cannot write an image as {path.name}. End the name in .png or .jpg.")
    write_bytes(path, encode_image(rgb, path.suffix))


def list_images(folder: Path) -> list[Path]:
    """A folder's images in natural order (2 before 10), without hidden files."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Check the path.")
    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    ]
    if not paths:
        raise InputError(f"{folder} holds no images. Give a folder of PNG or JPEG files.")
    return sorted(paths, key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(24), p.name.lower()))


def tile(images: list[Array], columns: int) -> Array:
    """Equal-sized images as one sheet."""
    padded = images + [np.zeros_like(images[0])] * (-len(images) % columns)
    return np.vstack([np.hstack(padded[i : i + columns]) for i in range(0, len(padded), columns)])
