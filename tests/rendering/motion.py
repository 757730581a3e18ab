"""A hard clip for tracking: python -m tests.rendering.motion [PHOTOGRAPHS]"""

import sys
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from fs6d_edge import DEMO_BUNDLE, Camera, PoseEstimator
from fs6d_edge.meshes import paper_solid
from tests.rendering.clip import SIZE, K, desk

POST = slice(400, 560)  # the columns that a post in front hides


def hard_clip(background, frames, seed=0):
    """Frames, true poses and visible shares. It sweeps out of view and back, behind a post."""
    from tests.rendering.renderer import Renderer

    rng, renderer = np.random.default_rng(seed), Renderer(paper_solid.mesh(), K, SIZE)
    renderer.relight(rng)
    start, spin = Rotation.random(random_state=seed), rng.normal(size=3)
    for index in range(frames):
        T, phase = np.eye(4), index / 9
        T[:3, :3] = (
            Rotation.from_rotvec(spin / np.linalg.norm(spin) * 0.17 * index) * start
        ).as_matrix()
        T[:3, 3] = (
            0.33 * np.sin(phase) - 0.07,
            0.08 * np.sin(1.7 * phase),
            0.55 + 0.06 * np.cos(phase),
        )
        rgb, cover = renderer.render(T, background)
        pixels = (paper_solid.corners() / 1000 @ T[:3, :3].T + T[:3, 3]) @ K.T
        whole = cv2.contourArea(cv2.convexHull((pixels[:, :2] / pixels[:, 2:]).astype(np.float32)))
        rgb[:, POST], cover[:, POST] = (90, 95, 105), 0
        rgb = cv2.blur(rgb, (1 + 2 * int(2 * abs(np.cos(phase))), 1)) + rng.normal(0, 3, rgb.shape)
        yield rgb.clip(0, 255).astype(np.uint8), T, cover.sum() / whole


def error(pose, T):
    """ADD, in diameters."""
    points = paper_solid.corners() / 1000
    gaps = points @ (pose.T_camera_object - T)[:3, :3].T + (pose.T_camera_object - T)[:3, 3]
    return (
        np.linalg.norm(gaps, axis=1).mean() / np.linalg.norm(points[:, None] - points, axis=2).max()
    )


def main(backgrounds):
    rows = {"estimate": [], "track": []}
    for seed, background in enumerate(backgrounds):
        clip = list(hard_clip(cv2.resize(background, SIZE), 114, seed))
        for method, row in rows.items():
            find = getattr(PoseEstimator(DEMO_BUNDLE, Camera.from_matrix(K)), method)
            for rgb, T, visible in clip:
                errors = [error(pose, T) for pose in find(rgb)]
                row.append(
                    (visible, min(errors, default=1) < 0.1, len(errors), max(errors, default=0))
                )
    for method, row in rows.items():
        visible, right, count, worst = np.transpose(row)
        print(
            f"{method}: ADD {right[visible > 0.5].mean():.1%} of {(visible > 0.5).sum()} frames; "
            f"{count[visible == 0].sum():.0f} poses in {(visible == 0).sum()} without it; "
            f"{(worst > 0.3).sum()} wild"
        )


if __name__ == "__main__":
    from tests.rendering.dataset import read_photographs

    main(read_photographs(Path(sys.argv[1]))[:60:20] if sys.argv[1:] else [desk()])
