"""The packaged demo clip and its calibration: python -m tests.rendering.clip api/demo

The modules of this folder give poses as 4x4 matrices, as the package's users get them. Those that
tests import without OpenGL load the renderer only when they render.
"""

import sys
from functools import reduce
from pathlib import Path

import cv2
import numpy as np

from fs6d_edge.core.rigid import Rigid

K = np.array([[600.0, 0, 319.5], [0, 600, 239.5], [0, 0, 1]])
SIZE = (640, 480)
FRAMES = 60
FPS = 15

_WOOD = (170, 135, 100)
_PAPER = (235, 232, 225)
_PAPER_WIDTHS_PX = (220, 160)
_THING_WIDTHS_PX = (90, 70, 60, 50, 40, 30)


def pose_matrix(rotation, translation):
    """The 4x4 matrix of a rotation matrix and a translation."""
    return Rigid.from_parts(rotation, translation).as_matrix()


def turns(*rotation_vectors):
    """The product of their matrices: the last acts first."""
    matrices = [cv2.Rodrigues(np.array(vector, float))[0] for vector in rotation_vectors]
    return reduce(np.matmul, matrices)


def true_pose(index):
    """T_camera_object in a frame of the clip. The object tumbles along a figure of eight."""
    phase = index / FRAMES * 2 * np.pi
    tilt = 2.1 + 0.9 * np.sin(phase)
    rotation = turns((0, 0.4, 0), (tilt, 0, 0), (0, 0, phase))
    x = 0.1 * np.sin(phase)
    y = 0.04 * np.sin(2 * phase)
    z = 0.45 - 0.12 * np.cos(phase)
    return pose_matrix(rotation, (x, y, z))


def desk(seed=0):
    """Wood grain, with some sheets of paper and coloured things on it."""
    rng = np.random.default_rng(seed)
    grain = cv2.resize(rng.normal(size=(90, 5)), SIZE, interpolation=cv2.INTER_CUBIC)
    image = ((1 + 0.06 * grain[..., None]) * _WOOD).clip(0, 255).astype(np.uint8)
    for width in _PAPER_WIDTHS_PX + _THING_WIDTHS_PX:
        centre = rng.random(2) * SIZE
        degrees = rng.uniform(0, 90)
        corners = cv2.boxPoints((centre, (width, width * 1.4), degrees))
        colour = _PAPER if width in _PAPER_WIDTHS_PX else rng.uniform(20, 220, 3).tolist()
        cv2.fillPoly(image, [corners.astype(np.int32)], colour, cv2.LINE_AA)
    return image


def write_clip(folder):
    """clip.mp4 and camera.yaml."""
    from fs6d_edge.meshes import paper_solid
    from tests.rendering.renderer import Renderer

    renderer = Renderer(paper_solid.mesh(), K, SIZE)
    renderer.relight(np.random.default_rng(0))
    background = desk()
    video = cv2.VideoWriter(str(folder / "clip.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), FPS, SIZE)
    for index in range(FRAMES):
        rgb, _ = renderer.render(true_pose(index), background)
        video.write(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
    video.release()
    _write_calibration(folder / "camera.yaml")


def _write_calibration(path):
    width, height = SIZE
    file = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    file.write("image_width", width)
    file.write("image_height", height)
    file.write("camera_matrix", K)
    file.write("distortion_coefficients", np.zeros((1, 5)))
    file.release()


if __name__ == "__main__":
    write_clip(Path(sys.argv[1]))
