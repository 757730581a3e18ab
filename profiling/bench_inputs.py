"""Small and large files for profiling.bench."""

from pathlib import Path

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
from fs6d_edge.serving.recording import recording
from fs6d_edge.synthesis.templates import shade_plainly

FRAMES = 60
_SQUARE_PX = 60


def write_all(folder: Path) -> None:
    clip, lens = workloads.choose(DEMO_BUNDLE, None, None), Camera.from_field_of_view(50, 640, 480)
    lens.save(folder / "film.yaml")
    for name, load, scale, level in (
        ("small", clip, 1, 3),
        ("large", clip.resized(3840, 2160), 3, 8),
    ):
        load.camera.save(folder / f"{name}.yaml")
        write_image(folder / f"{name}.png", load.frames[0])
        with recording(folder / f"{name}.mp4", 30) as add:
            for rgb in (load.frames + load.frames[::-1] + load.frames)[:FRAMES]:
                add(rgb)
        for n in range(18):
            shift = np.array([0.1 * (n % 3 - 1), 0.07 * (n // 3 % 3 - 1), 0.35])
            picture = _board(
                lens.resized(640 * scale, 480 * scale), roll(n * 2.4) @ _orbit(n), shift
            )
            write_image(folder / f"{name}-board/{n}.jpg", picture)
        _write_film(folder / f"{name}-film", lens, 40 if name == "small" else 200)
        trimesh.creation.icosphere(level).apply_scale((20, 30, 50)).export(folder / f"{name}.stl")


def _orbit(bearing: float) -> Array:
    return look_along(np.array([0, 0.6, 1])) @ roll(bearing)


def _board(camera: Camera, R: Array, t: Array) -> Array:
    """`t` is where its middle is, in metres."""
    assert camera.width and camera.height
    metres = np.column_stack(
        [np.eye(3, 2) / _SQUARE_PX, [*np.divide(SQUARES, -2), 1000 / SQUARE_MM]]
    )
    H = camera.K @ np.column_stack([R[:, :2], t]) @ metres
    grey = cv2.warpPerspective(
        board_picture(_SQUARE_PX), H, (camera.width, camera.height), borderValue=(255,)
    )
    return cv2.cvtColor(cv2.GaussianBlur(grey, (3, 3), 0), cv2.COLOR_GRAY2RGB)


def _write_film(folder: Path, camera: Camera, count: int) -> None:
    demo, t = Bundle.load(DEMO_BUNDLE), np.array([0, 0, 0.48])
    rasteriser = Rasteriser(demo.mesh(0))
    for n in range(count):
        R = _orbit(2 * np.pi * n / count)
        gbuffer = rasteriser.gbuffer(
            Rigid.from_parts(R, (t - 0.03 * R[:, 2]) / demo.parts[0].diameter_m), camera.K, 640
        )[:480]
        picture = np.where(
            gbuffer[..., ALPHA, None] > 127, shade_plainly(gbuffer), _board(camera, R, t)
        )
        write_image(folder / f"{n}.jpg", picture)
