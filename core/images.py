"""Image files. Pixels are RGB, uint8, height x width x 3 everywhere in the package."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.decoding import decode_whole
from fs6d_edge.core.errors import InputError, brief
from fs6d_edge.core.files import write_bytes
from fs6d_edge.core.image_headers import JPEG_END, JPEG_START, stated_size

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
# Industrial cameras save 10, 12 or 14 bits in 16.
_BIT_DEPTHS = (8, 10, 12, 14, 16)
_LEAST_SIDE = 32
_MOST_SIDE = 32766  # OpenCV's limit in remap
MOST_PIXELS = 100_000_000
# Numbers in names are padded to this many digits, so that they sort as text.
_SORTED_DIGITS = 24


def as_frame(pixels: Array) -> Array:
    """What a caller gave as a frame, checked, and contiguous."""
    rgb = np.asarray(pixels)
    is_rgb = rgb.dtype == np.uint8 and rgb.ndim == 3 and rgb.shape[2] == 3
    if not is_rgb or min(rgb.shape[:2]) < _LEAST_SIDE:
        raise InputError(
            f"The frame is {rgb.dtype} of shape {rgb.shape}. Give uint8 RGB of shape "
            f"(height, width, 3), at least {_LEAST_SIDE} pixels each way."
        )
    _refuse_huge("The frame", rgb.shape[1], rgb.shape[0])
    return np.ascontiguousarray(rgb)


def _refuse_huge(name: str, width: int, height: int) -> None:
    if width * height > MOST_PIXELS or max(width, height) > _MOST_SIDE:
        raise InputError(
            f"{name} is over the limit of {MOST_PIXELS // 10**6} megapixels and "
            f"{_MOST_SIDE} pixels a side. Reduce it."
        )


def read_image(path: Path) -> Array:
    """Grey and RGBA become RGB, and EXIF's orientation is applied."""
    return next(read_images([path]))


def read_images(paths: list[Path]) -> Iterator[Array]:
    """As `read_image`, for one camera's frames: 16-bit ones all come down by the same factor."""
    return map(ImageReader(paths).read, paths)


class ImageReader:
    """Reads one camera's images, in any order. Those of 16 bits all come down by one factor."""

    def __init__(self, examples: list[Path]) -> None:
        """The brightest pixel of the `examples` sets the factor. Anything brighter saturates."""
        self._examples = examples

    def read(self, path: Path) -> Array:
        """As `read_image`. The examples are read only once an image has 16 bits."""
        bgr = _read_as_saved(path)
        if bgr.dtype == np.uint16:
            bgr = np.minimum(bgr >> (self._bits_in_use - 8), 255).astype(np.uint8)
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)

    @cached_property
    def _bits_in_use(self) -> int:
        brightest = 0
        for path in self._examples:
            brightest = max(brightest, int(_read_as_saved(path).max()))
            if brightest.bit_length() > _BIT_DEPTHS[-2]:  # only the deepest is left
                break
        return next(bits for bits in _BIT_DEPTHS if brightest.bit_length() <= bits)


def _read_as_saved(path: Path) -> Array:
    """BGR, of 8 or 16 bits."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read image {path}: {brief(error)}. Check the path.") from error
    bgr = decode_image(data, str(path), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if bgr is None or bgr.dtype not in (np.uint8, np.uint16):
        raise InputError(
            f"{path} is damaged, or not an 8- or 16-bit image. Save it again as PNG or JPEG."
        )
    return bgr


def decode_image(data: bytes, name: str, flags: int = cv2.IMREAD_COLOR) -> Array | None:
    """An image file's BGR pixels, or None if it is damaged. One that is too large is an error."""
    size = stated_size(data)
    if size is not None:
        _refuse_huge(name, *size)
    # OpenCV 4 fills a JPEG that was cut short with grey. Such a file has more starts than ends.
    if data.startswith(JPEG_START) and data.count(JPEG_END) < data.count(JPEG_START):
        return None
    bgr = decode_whole(data, flags)
    if bgr is not None:
        _refuse_huge(name, bgr.shape[1], bgr.shape[0])
    return bgr


def encode_image(rgb: Array, suffix: str) -> bytes:
    """The contents of an image file whose name has this suffix."""
    _, encoded = cv2.imencode(suffix, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
    return encoded.tobytes()


def write_image(path: Path, rgb: Array) -> None:
    """Write it, whole or not at all, in the format that the suffix names."""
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
    return sorted(paths, key=_natural_order)


def _natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda number: number.group().zfill(_SORTED_DIGITS), path.name.lower())


def tile(images: list[Array], columns: int) -> Array:
    """Equal-sized images as one sheet."""
    empty_cells = -len(images) % columns
    cells = images + [np.zeros_like(images[0])] * empty_cells
    rows = [np.hstack(cells[start : start + columns]) for start in range(0, len(cells), columns)]
    return np.vstack(rows)
