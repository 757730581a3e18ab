"""A live view. It uses Tk, since the base install's OpenCV is built without windows."""

import tkinter
from collections.abc import Callable

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.images import encode_image
from fs6d_edge.core.shrinking import shrink_to_width

_WIDEST_PX = 1280


class Window:
    """A window that shows one picture. Making one raises tkinter.TclError without a display."""

    def __init__(self, on_close: Callable[[], None]) -> None:
        self._root = tkinter.Tk()
        self._root.title("fs6d-edge")
        self._root.protocol("WM_DELETE_WINDOW", on_close)
        self._picture = tkinter.PhotoImage(master=self._root)
        tkinter.Label(self._root, image=self._picture).pack()

    def show(self, rgb: Array) -> None:
        """Replace the picture, and handle the window's events."""
        shrunk = shrink_to_width(rgb, _WIDEST_PX)
        self._picture.configure(data=encode_image(shrunk, ".ppm"))
        self._root.update()
