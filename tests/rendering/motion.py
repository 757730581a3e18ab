"""A hard clip for tracking: python -m tests.rendering.motion [PHOTOGRAPHS]"""

import sys
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from fs6d_edge import DEMO_BUNDLE, Camera, PoseEstimator
from fs6d_edge.core.geometry import transform
from fs6d_edge.meshes import paper_solid
from tests.rendering.clip import SIZE, K, desk, pose_matrix

POST = slice(400, 560)  # the columns that a post in front hides
_POST_COLOUR = (90, 95, 105)
_TURN_RAD = 0.17  # a frame
_CORNERS = paper_solid.corners() / 1000
# Two sweeps to and fro.
_FRAMES = 114
# ADD in diameters: under the first a pose is right, and over the second it is wild.
_RIGHT = 0.1
_WILD = 0.3


class Outcome(NamedTuple):
    """One frame's visible share of the object, and the error of each pose that was reported."""

    visible: float
    errors: list[float]


def hard_clip(background, frames, seed=0):
    """Frames, true poses and visible shares. It sweeps out of view and back, behind a post."""
    from tests.rendering.renderer import Renderer

    rng = np.random.default_rng(seed)
    renderer = Renderer(paper_solid.mesh(), K, SIZE)
    renderer.relight(rng)
    start = Rotation.random(random_state=seed)
    axis = rng.normal(size=3)
    axis /= np.linalg.norm(axis)
    for index in range(frames):
        phase = index / 9
        rotation = Rotation.from_rotvec(axis * _TURN_RAD * index) * start
        T_camera_object = pose_matrix(rotation.as_matrix(), _position(phase))
        rgb, cover = renderer.render(T_camera_object, background)
        rgb[:, POST] = _POST_COLOUR
        cover[:, POST] = 0
        # The blur follows the speed across the frame.
        blur_px = 1 + 2 * int(2 * abs(np.cos(phase)))
        noisy = cv2.blur(rgb, (blur_px, 1)) + rng.normal(0, 3, rgb.shape)
        visible = cover.sum() / _silhouette_area(T_camera_object)
        yield noisy.clip(0, 255).astype(np.uint8), T_camera_object, visible


def error(pose, T_camera_object):
    """The demo object's ADD, in diameters."""
    gaps = transform(pose.T_camera_object, _CORNERS) - transform(T_camera_object, _CORNERS)
    return np.linalg.norm(gaps, axis=1).mean() / pdist(_CORNERS).max()


def _position(phase):
    x = 0.33 * np.sin(phase) - 0.07
    y = 0.08 * np.sin(1.7 * phase)
    z = 0.55 + 0.06 * np.cos(phase)
    return x, y, z


def _silhouette_area(T_camera_object):
    """In pixels, with what is hidden or outside the frame."""
    projected = transform(T_camera_object, _CORNERS) @ K.T
    pixels = projected[:, :2] / projected[:, 2:]
    return cv2.contourArea(cv2.convexHull(pixels.astype(np.float32)))


def _describe(outcomes):
    in_view = [outcome for outcome in outcomes if outcome.visible > 0.5]
    right = np.mean([min(outcome.errors, default=np.inf) < _RIGHT for outcome in in_view])
    absent = [outcome for outcome in outcomes if outcome.visible == 0]
    false_poses = sum(len(outcome.errors) for outcome in absent)
    wild = sum(max(outcome.errors, default=0) > _WILD for outcome in outcomes)
    return (
        f"ADD {right:.1%} of {len(in_view)} frames; "
        f"{false_poses} poses in {len(absent)} without it; {wild} wild"
    )


def main(backgrounds):
    """Print how `estimate` and `track` do on a clip over each background."""
    outcomes = {"estimate": [], "track": []}
    for seed, background in enumerate(backgrounds):
        clip = list(hard_clip(cv2.resize(background, SIZE), _FRAMES, seed))
        for method in outcomes:
            find = getattr(PoseEstimator(DEMO_BUNDLE, Camera.from_matrix(K)), method)
            for rgb, T_camera_object, visible in clip:
                errors = [error(pose, T_camera_object) for pose in find(rgb)]
                outcomes[method].append(Outcome(visible, errors))
    for method, own in outcomes.items():
        print(f"{method}: {_describe(own)}")


if __name__ == "__main__":
    from tests.rendering.dataset import read_photographs

    if len(sys.argv) > 1:
        three_photographs = read_photographs(Path(sys.argv[1]))[:60:20]
        main(three_photographs)
    else:
        main([desk()])
