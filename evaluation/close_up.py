"""A small square picture of one place in a frame."""

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array


class CloseUp:
    """The square of a frame that is `span` pixels wide about `centre`, at `side` pixels."""

    def __init__(self, centre: Array, span: float, side: int) -> None:
        scale = side / span
        shift = side / 2 - scale * centre
        self._from_frame = np.column_stack([np.eye(2) * scale, shift])
        self._side = side

    def cut_from(self, frame: Array) -> Array:
        """A new picture, which is black beyond the frame's edges."""
        return cv2.warpAffine(frame, self._from_frame, (self._side, self._side))

    def place(self, pixels: Array) -> Array:
        """Where (n, 2) pixels of the frame are in the picture."""
        return cv2.transform(pixels[None], self._from_frame)[0]
