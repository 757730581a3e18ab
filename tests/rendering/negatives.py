"""Frames in which the demo object must get no pose, or only a right one.

python -m tests.rendering.negatives PHOTOGRAPHS [--bundle FILE]
"""

from pathlib import Path

import cv2
import numpy as np
import trimesh
import typer
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image, ImageDraw
from scipy.spatial.transform import Rotation

from fs6d_edge import DEMO_BUNDLE, Camera, PoseEstimator
from fs6d_edge.meshes import paper_solid
from tests.rendering.clip import SIZE, K
from tests.rendering.dataset import read_photographs
from tests.rendering.motion import error
from tests.rendering.renderer import Renderer

DIAMETER_M = 0.1004


def flat_sheet(backgrounds, count):
    """The printed page, unfolded, tilted by up to 50°."""
    canvas = FigureCanvasAgg(paper_solid.sheet())
    canvas.draw()
    page = Image.fromarray(np.asarray(canvas.buffer_rgba())[..., :3])
    uv = np.array([[0, 0], [1, 0], [1, 1], [0, 1.0]])
    corners = np.pad((uv - 0.5) * paper_solid.PAGE / 1000, ((0, 0), (0, 1)))
    sheet = trimesh.Trimesh(corners, [[0, 1, 2], [0, 2, 3]], visual=_printed(uv, page))

    def facing(rng):
        angles = [rng.uniform(0, 360), rng.uniform(130, 180), rng.uniform(0, 360)]
        return Rotation.from_euler("zxz", angles, degrees=True)

    return [(rgb, None) for rgb, _ in _frames(sheet, backgrounds, count, (3, 9), facing)]


def other_print(backgrounds, count):
    """The same solid, covered in coloured discs and bars."""
    rng = np.random.default_rng(0)
    picture = Image.new("RGB", (512, 512), "white")
    draw = ImageDraw.Draw(picture)
    for size in np.geomspace(200, 15, 300):
        corner = rng.uniform(-size, 512, 2)
        box = [*corner, *(corner + size * rng.uniform(0.4, 1, 2))]
        shape = draw.ellipse if rng.random() < 0.5 else draw.rectangle
        shape(box, tuple(rng.integers(256, size=3).tolist()))
    solid = paper_solid.mesh()
    solid.visual = _printed(solid.visual.uv, picture)
    return [(rgb, None) for rgb, _ in _frames(solid, backgrounds, count, (2.5, 8))]


def within_range(backgrounds, count):
    return _frames(paper_solid.mesh(), backgrounds, count, (2.5, 8))


def past_range(backgrounds, count):
    return _frames(paper_solid.mesh(), backgrounds, count, (12, 24))


def heavy_blur(backgrounds, count):
    """Half are out of focus by 3 to 8 pixels, and half are shaken by 15 to 40."""
    rng = np.random.default_rng(0)
    blurred = []
    for index, (rgb, T) in enumerate(within_range(backgrounds, count)):
        if index % 2:
            blurred.append((cv2.GaussianBlur(rgb, (0, 0), rng.uniform(3, 8)), T))
        else:
            blurred.append((cv2.blur(rgb, (2 * rng.integers(7, 20) + 1, 1)), T))
    return blurred


def in_grey(backgrounds, count):
    frames = within_range(backgrounds, count)
    return [(np.dstack([cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)] * 3), T) for rgb, T in frames]


def reported(estimator, frames):
    """Each pose's confidence, and whether it is right."""
    rows = [
        (pose.confidence, T is not None and error(pose, T) < 0.1)
        for rgb, T in frames
        for pose in estimator.estimate(rgb)
    ]
    return np.reshape(rows, (-1, 2))


def _printed(uv, picture):
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=picture, metallicFactor=0.0)
    return trimesh.visual.TextureVisuals(uv=uv, material=material)


def _any_rotation(rng):
    return Rotation.from_quat(rng.normal(size=4))


def _frames(mesh, backgrounds, count, distances, rotation=_any_rotation):
    rng = np.random.default_rng(0)
    renderer = Renderer(mesh, K, SIZE)
    frames = []
    for index in range(count):
        T = np.eye(4)
        T[:3, :3] = rotation(rng).as_matrix()
        ray = np.linalg.solve(K, [*rng.uniform(0.3, 0.7, 2) * SIZE, 1])
        T[:3, 3] = ray * rng.uniform(*distances) * DIAMETER_M
        renderer.relight(rng)
        rgb, _ = renderer.render(T, cv2.resize(backgrounds[index % len(backgrounds)], SIZE))
        rgb = cv2.GaussianBlur(rgb, (0, 0), 0.6) + rng.normal(0, 2, rgb.shape)
        frames.append((rgb.clip(0, 255).astype(np.uint8), T))
    return frames


def main(photographs: Path, bundle: Path = DEMO_BUNDLE, frames: int = 60):
    estimator = PoseEstimator(bundle, Camera.from_matrix(K), backend="cpu")
    backgrounds = read_photographs(photographs)
    for kind in (within_range, in_grey, past_range, heavy_blur, flat_sheet, other_print):
        confidences, right = reported(estimator, kind(backgrounds, frames)).T
        print(
            f"{kind.__name__:13} {len(right):3} poses in {frames} frames, {right.sum():3.0f} "
            f"right, {confidences.sum():5.1f} expected from their confidence"
        )


if __name__ == "__main__":
    typer.run(main)
