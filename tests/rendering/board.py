"""Pictures of the board, and a clip of the demo object on it.

python -m tests.rendering.board OUTPUT
"""

import json
import sys
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from fs6d_edge import Camera
from fs6d_edge.cameras.board import SQUARE_MM, SQUARES, board_picture
from tests.rendering.clip import FPS, SIZE, desk, pose_matrix, turns

LENS = Camera(700, 705, 326, 233, (-0.18, 0.06, 0.001, -0.002, 0), *SIZE)
# Of the board, in metres.
MIDDLE = np.array([*SQUARES, 0]) * SQUARE_MM / 2000

_SQUARE_PX = 80
_MARGIN_PX = 50
# Printed black is this bright, and printed white is brighter by this share of the full range.
_INK_LEVEL = 25
_CONTRAST = 0.78
_NOISE_LEVELS = 2.5
_UNDISTORTION_ROUNDS = 6
# The object is rendered by an ideal camera that sees all that LENS does, and is then distorted.
_WIDE_K = np.array([[700, 0, 359.5], [0, 700, 279.5], [0, 0, 1]])
_WIDE_SIZE = (720, 560)


def looking_at(target, distance, tilt, bearing, roll=0.0):
    """T_camera_board. The board's z points into the table."""
    rotation = turns((0, 0, roll), (-tilt, 0, 0), (0, 0, bearing))
    return pose_matrix(rotation, [0, 0, distance] - rotation @ target)


@cache
def ideal_rays(samples):
    """(height, width, 3) through LENS, for each of `samples` points a side of each pixel."""
    y, x = np.indices((LENS.height * samples, LENS.width * samples), np.float32)
    pixels = (np.stack([x, y], -1).reshape(-1, 2) + 0.5) / samples - 0.5
    distorted = (pixels - (LENS.cx, LENS.cy)) / (LENS.fx, LENS.fy)
    # OpenCV's answer is only a start.
    ideal = cv2.undistortPoints(pixels[:, None], LENS.K, LENS.coefficients)[:, 0]
    for _ in range(_UNDISTORTION_ROUNDS):
        radial, tangential = _distortion_at(ideal)
        ideal = (distorted - tangential) / radial
    rays = np.column_stack([ideal, np.ones(len(ideal))])
    return rays.reshape(*x.shape, 3).astype(np.float32)


def _distortion_at(ideal):
    """The factor and the shift by which LENS moves (n, 2) points."""
    k1, k2, p1, p2, _ = LENS.distortion
    x, y = ideal.T
    squared = x * x + y * y
    radial = 1 + k1 * squared + k2 * squared * squared
    shift_x = 2 * p1 * x * y + p2 * (squared + 2 * x * x)
    shift_y = p1 * (squared + 2 * y * y) + 2 * p2 * x * y
    return radial[:, None], np.column_stack([shift_x, shift_y])


def board_frame(T_camera_board, rays):
    """The printed board on a desk, as seen along `rays`."""
    # The board is flat, so its x and y axes and its origin make a homography.
    camera_from_board = T_camera_board[:3, [0, 1, 3]]
    on_board = cv2.transform(rays, np.linalg.inv(camera_from_board))
    metres = on_board[..., :2] / on_board[..., 2:]
    pixels_a_metre = np.float32(_SQUARE_PX / SQUARE_MM * 1000)
    on_sheet = metres * pixels_a_metre + np.float32(_MARGIN_PX - 0.5)
    height, width, _ = rays.shape
    frame = cv2.resize(desk(), (width, height))
    cv2.remap(_printed_sheet(), on_sheet, None, cv2.INTER_LINEAR, frame, cv2.BORDER_TRANSPARENT)
    return cv2.resize(frame, SIZE, interpolation=cv2.INTER_AREA)


@cache
def _printed_sheet():
    sheet = np.pad(board_picture(_SQUARE_PX), _MARGIN_PX, constant_values=255)
    grey = _INK_LEVEL + cv2.GaussianBlur(sheet, (3, 3), 0) * _CONTRAST
    return cv2.cvtColor(grey.astype(np.uint8), cv2.COLOR_GRAY2RGB)


def spoil(rgb, rng, blur=0.6):
    """With a lens's blur and a sensor's noise."""
    noise = rng.standard_normal(rgb.shape, np.float32) * _NOISE_LEVELS
    return (cv2.GaussianBlur(rgb, (0, 0), blur) + noise).clip(0, 255).astype(np.uint8)


def calibration_views(count, most_tilt=0.75, spread=1.0, seed=0):
    """Frames through LENS in which the board visits each cell of a 3x3 grid in turn."""
    rng = np.random.default_rng(seed)
    rays = ideal_rays(samples=2)
    for index in range(count):
        T_camera_board = looking_at(
            MIDDLE,
            distance=rng.uniform(0.28, 0.4),
            tilt=most_tilt * rng.uniform(0.4, 1),
            bearing=rng.uniform(0, 6.3),
            roll=rng.uniform(0, 6.3),
        )
        row, column = divmod(index % 9, 3)
        T_camera_board[:2, 3] += spread * np.array([0.1 * (column - 1), 0.07 * (row - 1)])
        yield spoil(board_frame(T_camera_board, rays), rng)


def part_on_board(frames, moved_at=None, sweep=2 * np.pi):
    """Frames through LENS, and the object's true poses. Every tenth frame is badly blurred."""
    from fs6d_edge.meshes import paper_solid
    from tests.rendering.renderer import Renderer

    rng = np.random.default_rng(0)
    rays = ideal_rays(samples=1)
    in_wide_view = cv2.transform(rays, _WIDE_K[:2])
    mesh = paper_solid.mesh()
    renderer = Renderer(mesh, _WIDE_K, _WIDE_SIZE)
    renderer.relight(rng)
    for index in range(frames):
        was_moved = moved_at is not None and index >= moved_at
        T_camera_board = _walking_round(bearing=sweep * index / frames)
        T_camera_object = T_camera_board @ _lying_on_board(mesh, was_moved)
        wide_colour, wide_cover = renderer.render(T_camera_object, background=0)
        colour = cv2.remap(wide_colour, in_wide_view, None, cv2.INTER_LINEAR)
        cover = cv2.remap(wide_cover, in_wide_view, None, cv2.INTER_LINEAR)
        rgb = colour + board_frame(T_camera_board, rays) * (1 - cover[..., None])
        blur = 2.2 if index % 10 == 7 else 0.7
        yield spoil(rgb.astype(np.float32), rng, blur), T_camera_object


def _walking_round(bearing):
    """T_camera_board of a camera that also rises and falls, and comes nearer and goes away."""
    distance = 0.48 + 0.06 * np.sin(2 * bearing)
    tilt = 0.6 + 0.25 * np.sin(3 * bearing)
    return looking_at(MIDDLE, distance, tilt, bearing)


def _lying_on_board(mesh, was_moved):
    """T_board_object, with the mesh's lowest point on the board."""
    rotation = turns((0.3, 2.9, 1.2 if was_moved else 0.2))
    depths = mesh.vertices @ rotation[2]
    return pose_matrix(rotation, MIDDLE - [0, 0, depths.max()])


def write_recording(folder, frames, **options):
    """clip.avi, camera.yaml and truth.json. Returns the true poses."""
    folder.mkdir(parents=True, exist_ok=True)
    video = cv2.VideoWriter(str(folder / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), FPS, SIZE)
    truth = []
    for rgb, T_camera_object in part_on_board(frames, **options):
        video.write(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
        truth.append(T_camera_object.tolist())
    video.release()
    LENS.save(folder / "camera.yaml")
    (folder / "truth.json").write_text(json.dumps(truth))
    return np.array(truth)


if __name__ == "__main__":
    write_recording(Path(sys.argv[1]), frames=200)
