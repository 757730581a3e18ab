"""Small and large files for profiling.bench."""

import itertools
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import trimesh

from fs6d_edge.cameras.board import SQUARE_MM, SQUARES, board_picture
from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.geometry import look_along, roll
from fs6d_edge.core.images import write_image
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.meshes.rasteriser import ALPHA, Rasteriser
from fs6d_edge.model import DEMO_BUNDLE
from fs6d_edge.profiling import workloads
from fs6d_edge.profiling.workloads import ULTRA_HD, VGA, Workload
from fs6d_edge.synthesis.templates import shade_plainly

VIDEO_FRAMES = 60
_BOARD_CAMERA = Camera.from_field_of_view(50, *VGA)
_SQUARE_PX = 60
# The board is seen about 30° from head on.
_OBLIQUE_SIGHT = np.array([0, 0.6, 1])
# For calibration it goes twice through these places, in metres, and turns by an angle that never
# repeats.
_BOARD_PLACES = [(x, y, 0.35) for y in (-0.07, 0, 0.07) for x in (-0.1, 0, 0.1)]
_GOLDEN_ANGLE = 2.4
# In the film the board stays in one place, and the object's centre is so far above it.
_FILM_PLACE = np.array([0, 0, 0.48])
_OBJECT_HEIGHT_M = 0.03
_HALF_OPAQUE = 127
_ELLIPSOID_RADII_MM = (20, 30, 50)


class Scale(NamedTuple):
    """How large one set of files is. All of their names begin with its own."""

    name: str
    video_size: tuple[int, int]
    board_size: tuple[int, int]
    film_frames: int
    subdivisions: int  # of the mesh, which has 20 × 4^subdivisions faces


SMALL = Scale("small", video_size=VGA, board_size=VGA, film_frames=40, subdivisions=3)
LARGE = Scale(
    "large", video_size=ULTRA_HD, board_size=(1920, 1440), film_frames=200, subdivisions=8
)


def write_inputs(folder: Path, scale: Scale) -> None:
    """An image, a video, pictures of the board, a film to label and a mesh, with their cameras."""
    clip = workloads.choose(DEMO_BUNDLE)
    if clip.size != scale.video_size:
        clip = clip.resized(*scale.video_size)
    _write_clip(folder / scale.name, clip)
    _write_boards(folder / f"{scale.name}-board", _BOARD_CAMERA.resized(*scale.board_size))
    _write_film(folder / f"{scale.name}-film", scale.film_frames)
    _BOARD_CAMERA.save(folder / "film.yaml")
    ellipsoid = trimesh.creation.icosphere(scale.subdivisions).apply_scale(_ELLIPSOID_RADII_MM)
    ellipsoid.export(folder / f"{scale.name}.stl")


def _write_clip(stem: Path, clip: Workload) -> None:
    clip.camera.save(stem.with_suffix(".yaml"))
    write_image(stem.with_suffix(".png"), clip.frames[0])
    there_and_back = itertools.cycle(clip.frames + clip.frames[::-1])
    workloads.write_video(stem.with_suffix(".mp4"), itertools.islice(there_and_back, VIDEO_FRAMES))


def _write_boards(folder: Path, camera: Camera) -> None:
    for number, place in enumerate(2 * _BOARD_PLACES):
        rotation = roll(number * _GOLDEN_ANGLE) @ _seen_from(bearing=number)
        pose = Rigid.from_parts(rotation, np.array(place))
        write_image(folder / f"{number}.jpg", _draw_board(camera, pose))


def _write_film(folder: Path, frames: int) -> None:
    """Once round the demo object, which stands on the board."""
    demo = Bundle.load(DEMO_BUNDLE)
    rasteriser = Rasteriser(demo.mesh(0))
    # The board's z goes into the table.
    T_board_object = Rigid.from_parts(np.eye(3), np.array([0, 0, -_OBJECT_HEIGHT_M]))
    width, height = VGA
    for number in range(frames):
        T_camera_board = Rigid.from_parts(_seen_from(2 * np.pi * number / frames), _FILM_PLACE)
        unit_pose = (T_camera_board @ T_board_object).scaled(1 / demo.parts[0].diameter_m)
        gbuffer = rasteriser.gbuffer(unit_pose, _BOARD_CAMERA.K, width)[:height]
        is_object = gbuffer[..., ALPHA, None] > _HALF_OPAQUE
        board = _draw_board(_BOARD_CAMERA, T_camera_board)
        write_image(folder / f"{number}.jpg", np.where(is_object, shade_plainly(gbuffer), board))


def _seen_from(bearing: float) -> Array:
    """The board's rotation in a camera that has gone so many radians round it."""
    return look_along(_OBLIQUE_SIGHT) @ roll(bearing)


def _draw_board(camera: Camera, T_camera_board: Rigid) -> Array:
    """The board's origin is its middle, and lengths are in metres."""
    assert camera.width and camera.height
    square_m = SQUARE_MM / 1000
    pixel_m = square_m / _SQUARE_PX
    left_m, top_m = -square_m * np.array(SQUARES) / 2
    board_from_picture = np.array([[pixel_m, 0, left_m], [0, pixel_m, top_m], [0, 0, 1]])
    plane_axes = T_camera_board.rotation[:, :2]
    camera_from_board = np.column_stack([plane_axes, T_camera_board.translation])
    homography = camera.K @ camera_from_board @ board_from_picture
    size = (camera.width, camera.height)
    grey = cv2.warpPerspective(board_picture(_SQUARE_PX), homography, size, borderValue=(255,))
    return cv2.cvtColor(cv2.GaussianBlur(grey, (3, 3), 0), cv2.COLOR_GRAY2RGB)
