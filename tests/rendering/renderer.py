"""pyrender over OpenGL: an independent renderer that shares no code with training."""

import os

os.environ.setdefault("PYOPENGL_PLATFORM", "egl")

import cv2
import numpy as np
import pyrender
import trimesh
from scipy.spatial.transform import Rotation

OPENCV_TO_OPENGL = np.diag([1.0, -1, -1, 1])
SAMPLES = 2  # a side of each pixel, so that edges are smooth


class Renderer:
    """Copies of one mesh under two lamps."""

    def __init__(self, mesh, K, size, copies=1):
        """`mesh` is a trimesh in metres; `size` is width and height."""
        self.size = size
        width, height = size
        self.gl = pyrender.OffscreenRenderer(width * SAMPLES, height * SAMPLES)
        self.scene = pyrender.Scene(bg_color=[0, 0, 0, 0])
        surface = pyrender.Mesh.from_trimesh(mesh, smooth=mesh.visual.kind == "texture")
        for primitive in surface.primitives:
            primitive.material.metallicFactor = 0.0
            primitive.material.roughnessFactor = 0.7
        self.nodes = [self.scene.add(surface) for _ in range(copies)]
        self.scene.add(_camera(K))
        self.lamps = [self.scene.add(pyrender.DirectionalLight()) for _ in range(2)]

    def relight(self, rng):
        """Choose the ambient light, and each lamp's strength, colour and direction."""
        self.scene.ambient_light = rng.uniform(0.15, 0.5) * rng.uniform(0.9, 1.1, 3)
        for lamp in self.lamps:
            lamp.light.intensity = rng.uniform(0.3, 2)
            lamp.light.color = rng.uniform(0.8, 1, 3)
            angles = rng.uniform(-65, 65, 2)
            lamp.rotation = Rotation.from_euler("xy", angles, degrees=True).as_quat()

    def render(self, T_camera_object, background):
        """The frame, and the share of each pixel that is covered. Give a pose for each copy."""
        poses = np.reshape(T_camera_object, (-1, 4, 4))
        for node, pose in zip(self.nodes, poses, strict=True):
            self.scene.set_pose(node, OPENCV_TO_OPENGL @ pose)
        samples, depth = self.gl.render(self.scene)
        is_covered = depth > 0
        colour = self._averaged(samples * is_covered[..., None])
        cover = self._averaged(is_covered)
        frame = colour + background * (1 - cover[..., None])
        return frame.round().astype(np.uint8), cover

    def _averaged(self, samples):
        return cv2.resize(samples.astype(np.float32), self.size, interpolation=cv2.INTER_AREA)


def load_mesh(path):
    """A file's first mesh, with its colours or its texture."""
    return trimesh.load_scene(path, process=False).dump()[0]


def _camera(K):
    (fx, _, cx), (_, fy, cy), _ = K
    # OpenGL puts pixel centres at halves.
    intrinsics = np.array([fx, fy, cx + 0.5, cy + 0.5]) * SAMPLES
    return pyrender.IntrinsicsCamera(*intrinsics, znear=0.02, zfar=20)
