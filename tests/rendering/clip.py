"""The packaged demo clip and its calibration: python -m tests.rendering.clip api/demo"""

import sys
from pathlib import Path

import cv2
import numpy as np

K = np.array([[600.0, 0, 319.5], [0, 600, 239.5], [0, 0, 1]])
SIZE, FRAMES = (640, 480), 60


def true_pose(index):
    phase = index / FRAMES * 2 * np.pi
    T = np.eye(4)
    T[:3, :3] = np.linalg.multi_dot(
        [
            cv2.Rodrigues(np.array(turn))[0]
            for turn in ((0, 0.4, 0), (2.1 + 0.9 * np.sin(phase), 0, 0), (0, 0, phase))
        ]
    )
    T[:3, 3] = 0.1 * np.sin(phase), 0.04 * np.sin(2 * phase), 0.45 - 0.12 * np.cos(phase)
    return T


def desk(seed=0):
    """Wood grain, with some sheets of paper and coloured things on it."""
    rng = np.random.default_rng(seed)
    grain = cv2.resize(rng.normal(size=(90, 5)), SIZE, interpolation=cv2.INTER_CUBIC)
    image = ((1 + 0.06 * grain[..., None]) * [170, 135, 100]).clip(0, 255).astype(np.uint8)
    for size in (220, 160, 90, 70, 60, 50, 40, 30):
        box = cv2.boxPoints((rng.random(2) * SIZE, (size, size * 1.4), rng.uniform(0, 90)))
        colour = (235, 232, 225) if size > 100 else rng.uniform(20, 220, 3).tolist()
        cv2.fillPoly(image, [box.astype(np.int32)], colour, cv2.LINE_AA)
    return image


def write_clip(folder):
    from fs6d_edge.meshes import paper_solid
    from tests.rendering.renderer import Renderer

    renderer = Renderer(paper_solid.mesh(), K, SIZE)
    renderer.relight(np.random.default_rng(0))
    video = cv2.VideoWriter(str(folder / "clip.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 15, SIZE)
    for index in range(FRAMES):
        video.write(cv2.cvtColor(renderer.render(true_pose(index), desk())[0], cv2.COLOR_RGB2BGR))
    video.release()
    file = cv2.FileStorage(str(folder / "camera.yaml"), cv2.FILE_STORAGE_WRITE)
    file.write("image_width", SIZE[0])
    file.write("image_height", SIZE[1])
    file.write("camera_matrix", K)
    file.write("distortion_coefficients", np.zeros((1, 5)))
    file.release()


if __name__ == "__main__":
    write_clip(Path(sys.argv[1]))
