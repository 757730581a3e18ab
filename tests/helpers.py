import cv2
import numpy as np

from fs6d_edge import DEMO_BUNDLE, Camera

CLIP = DEMO_BUNDLE.with_name("clip.mp4")
INTRINSICS = DEMO_BUNDLE.with_name("camera.yaml")


def random_rotation(rng):
    *axis, w = rng.normal(size=4)  # a quaternion
    size = np.linalg.norm(axis)
    return cv2.Rodrigues(np.divide(axis, size) * 2 * np.arctan2(size, w))[0]


def turned_by(rng, degrees):
    axis = rng.normal(size=3)
    return cv2.Rodrigues(axis / np.linalg.norm(axis) * np.radians(degrees))[0]


def random_camera(rng):
    """Any size, non-square pixels, an off-centre axis, and barrel or pincushion distortion."""
    width = int(rng.choice([640, 1280, 1920]))
    height, fx = width * 3 // 4, width * rng.uniform(0.7, 2.5)
    cx, cy = rng.uniform(0.42, 0.58, 2) * (width, height)
    distortion = (rng.uniform(-0.25, 0.2), rng.uniform(0.02, 0.06), *rng.normal(0, 0.002, 2))
    return Camera(fx, fx * rng.uniform(0.9, 1.1), cx, cy, distortion, width, height)


def random_ray(rng, camera, margin=0.05):
    return camera.rays(rng.uniform(margin, 1 - margin, 2) * (camera.width, camera.height))[0]


def mutations(data, rng, count):
    """Copies with a few bytes changed, dropped or added, or cut short."""
    words = [b"nan", b"1e999", b"-", b"[", b"]", b"{}", b"null", b'"', b": ", b"\n", b"\xff", b""]
    for _ in range(count):
        changed = bytearray(data)
        for at in rng.integers(len(data), size=rng.integers(1, 4)):
            changed[at : at + rng.integers(4)] = (
                rng.bytes(1) if rng.random() < 0.4 else words[rng.integers(len(words))]
            )
        yield bytes(changed[: rng.integers(len(data))] if rng.random() < 0.1 else changed)


def hiding(*modules):
    """Python that makes `modules` impossible to import, as if they were not installed."""
    return f"import sys; sys.modules.update(dict.fromkeys({modules!r}))"


def table(text):
    """The rows of `fs6d-edge eval`, by object."""
    rows = [line.split() for line in text.splitlines()[1:-1]]
    return {row[0]: [float(cell) for cell in row[1:]] for row in rows}
