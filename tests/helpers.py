import numpy as np
from scipy.spatial.transform import Rotation

from fs6d_edge import DEMO_BUNDLE, Camera

CLIP = DEMO_BUNDLE.with_name("clip.mp4")
INTRINSICS = DEMO_BUNDLE.with_name("camera.yaml")


def random_rotation(rng):
    return Rotation.from_quat(rng.normal(size=4)).as_matrix()


def turned_by(rng, degrees):
    axis = rng.normal(size=3)
    return Rotation.from_rotvec(axis / np.linalg.norm(axis) * np.radians(degrees)).as_matrix()


def random_camera(rng):
    """Any size, non-square pixels, an off-centre axis, and barrel or pincushion distortion."""
    width = int(rng.choice([640, 1280, 1920]))
    height, fx = width * 3 // 4, width * rng.uniform(0.7, 2.5)
    cx, cy = rng.uniform(0.42, 0.58, 2) * (width, height)
    distortion = (rng.uniform(-0.25, 0.2), rng.uniform(0.02, 0.06), *rng.normal(0, 0.002, 2))
    return Camera(fx, fx * rng.uniform(0.9, 1.1), cx, cy, distortion, width, height)


def random_ray(rng, camera, margin=0.05):
    return camera.rays(rng.uniform(margin, 1 - margin, 2) * (camera.width, camera.height))[0]


def hiding(*modules):
    """Python that makes `modules` impossible to import, as if they were not installed."""
    return f"import sys; sys.modules.update(dict.fromkeys({modules!r}))"


def table(text):
    """The rows of `fs6d-edge eval`, by object."""
    rows = [line.split() for line in text.splitlines()[1:-1]]
    return {row[0]: [float(cell) for cell in row[1:]] for row in rows}
