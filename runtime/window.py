"""A live view. It uses Tk, since the base install's OpenCV is built without windows."""

import tkinter

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.detection_frame import shrink
from fs6d_edge.core.images import encode_image

_WIDEST = 1280


class Window:
    """Raises tkinter.TclError where there is no display."""

    def __init__(self) -> None:
        self.closed = False
        self._root = tkinter.Tk()
        self._root.title("fs6d-edge")
        self._root.protocol("WM_DELETE_WINDOW", self._close)
        self._picture = tkinter.PhotoImage(master=self._root)
        tkinter.Label(self._root, image=self._picture).pack()

    def show(self, rgb: Array) -> None:
        if rgb.shape[1] > _WIDEST:
            rgb = shrink(rgb, _WIDEST, rgb.shape[0] * _WIDEST // rgb.shape[1])
        self._picture.configure(data=encode_image(rgb, ".ppm"))
        self._root.update()

    def _close(self) -> None:
        self.closed = True
