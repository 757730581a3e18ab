"""Pictures of the board, and a clip of the demo object on it.

python -m tests.rendering.board OUTPUT
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np

from fs6d_edge import Camera
from fs6d_edge.cameras.board import SQUARE_MM, SQUARES, board_picture
from tests.rendering.clip import desk

LENS = Camera(700, 705, 326, 233, (-0.18, 0.06, 0.001, -0.002, 0), 640, 480)
MIDDLE = np.array([*SQUARES, 0]) * SQUARE_MM / 2000
_SQUARE_PX, _MARGIN_PX = 80, 50


def looking_at(target, distance, tilt, bearing, roll=0.0):
    """T_camera_board. The board's z points into the table."""
    R = np.linalg.multi_dot(
        [
            cv2.Rodrigues(v)[0]
            for v in np.array([(0, 0, roll), (-tilt, 0, 0), (0, 0, bearing)], float)
        ]
    )
    T = np.eye(4)
    T[:3, :3], T[:3, 3] = R, [0, 0, distance] - R @ target
    return T


def ideal_rays(lens, samples):
    """(height, width, 3) for each of `samples` points a side of each pixel."""
    y, x = np.indices((lens.height * samples, lens.width * samples), np.float32)
    pixels = (np.stack([x, y], -1).reshape(-1, 1, 2) + 0.5) / samples - 0.5
    rays = cv2.undistortPoints(pixels, lens.K, lens.coefficients)[:, 0]
    k1, k2, p1, p2, _ = lens.distortion
    bent = (pixels[:, 0] - (lens.cx, lens.cy)) / (lens.fx, lens.fy)
    for _ in range(6):
        u, v = rays.T
        r2 = u * u + v * v
        shear = np.stack(
            [2 * p1 * u * v + p2 * (r2 + 2 * u * u), p1 * (r2 + 2 * v * v) + 2 * p2 * u * v], 1
        )
        rays = (bent - shear) / (1 + k1 * r2 + k2 * r2 * r2)[:, None]
    return (
        np.concatenate([rays, np.ones((len(rays), 1))], 1).reshape(*x.shape, 3).astype(np.float32)
    )


def board_frame(T_camera_board, rays, size):
    sheet = cv2.copyMakeBorder(
        board_picture(_SQUARE_PX), *[_MARGIN_PX] * 4, cv2.BORDER_CONSTANT, value=255
    )
    sheet = np.dstack([(25 + cv2.GaussianBlur(sheet, (3, 3), 0) * 0.78).astype(np.uint8)] * 3)
    on_board = cv2.transform(rays, np.linalg.inv(T_camera_board[:3, [0, 1, 3]]))
    at = on_board[..., :2] / on_board[..., 2:] * np.float32(
        _SQUARE_PX / SQUARE_MM * 1000
    ) + np.float32(_MARGIN_PX - 0.5)
    frame = cv2.resize(desk(), rays.shape[1::-1])
    cv2.remap(sheet, at, None, cv2.INTER_LINEAR, frame, cv2.BORDER_TRANSPARENT)
    return cv2.resize(frame, size, interpolation=cv2.INTER_AREA)


def spoil(rgb, rng, blur=0.6):
    noisy = cv2.GaussianBlur(rgb, (0, 0), blur) + rng.standard_normal(rgb.shape, np.float32) * 2.5
    return noisy.clip(0, 255).astype(np.uint8)


def calibration_views(count, most_tilt=0.75, spread=1.0, seed=0):
    rng, rays = np.random.default_rng(seed), ideal_rays(LENS, 2)
    for n in range(count):
        T = looking_at(
            MIDDLE,
            rng.uniform(0.28, 0.4),
            most_tilt * rng.uniform(0.4, 1),
            rng.uniform(0, 6.3),
            rng.uniform(0, 6.3),
        )
        T[:2, 3] += spread * np.array([0.1 * (n % 3 - 1), 0.07 * (n // 3 % 3 - 1)])
        yield spoil(board_frame(T, rays, (640, 480)), rng)


def part_on_board(frames, moved_at=None, sweep=2 * np.pi):
    """Frames through LENS, and the object's true poses. Every tenth frame is badly blurred."""
    from fs6d_edge.meshes import paper_solid
    from tests.rendering.renderer import Renderer

    rng, rays, mesh = np.random.default_rng(0), ideal_rays(LENS, 1), paper_solid.mesh()
    wide = np.array([[700, 0, 359.5], [0, 700, 279.5], [0, 0, 1]])
    renderer, bend = Renderer(mesh, wide, (720, 560)), cv2.transform(rays, wide[:2])
    renderer.relight(rng)
    for n in range(frames):
        lying = np.eye(4)
        lying[:3, :3] = cv2.Rodrigues(
            np.array([0.3, 2.9, 0.2 + (moved_at is not None and n >= moved_at)])
        )[0]
        lying[:3, 3] = MIDDLE - [0, 0, (mesh.vertices @ lying[2, :3]).max()]
        turn = sweep * n / frames
        T = looking_at(MIDDLE, 0.48 + 0.06 * np.sin(2 * turn), 0.6 + 0.25 * np.sin(3 * turn), turn)
        colour, cover = (
            cv2.remap(a, bend, None, cv2.INTER_LINEAR) for a in renderer.render(T @ lying, 0)
        )
        rgb = colour + board_frame(T, rays, (640, 480)) * (1 - cover[..., None])
        yield spoil(rgb.astype(np.float32), rng, 2.2 if n % 10 == 7 else 0.7), T @ lying


def write_recording(folder, frames, **options):
    """clip.avi, camera.yaml and truth.json."""
    folder.mkdir(parents=True, exist_ok=True)
    video = cv2.VideoWriter(
        str(folder / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 15, (640, 480)
    )
    truth = []
    for rgb, T in part_on_board(frames, **options):
        video.write(rgb[..., ::-1].copy())
        truth.append(T.tolist())
    video.release()
    LENS.save(folder / "camera.yaml")
    (folder / "truth.json").write_text(json.dumps(truth))
    return np.array(truth)


if __name__ == "__main__":
    write_recording(Path(sys.argv[1]), 200)
