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
    def __init__(self, mesh, K, size, copies=1):
        """`mesh` is a trimesh in metres; `size` is width and height."""
        self.size = size
        self.gl = pyrender.OffscreenRenderer(size[0] * SAMPLES, size[1] * SAMPLES)
        self.scene = pyrender.Scene(bg_color=[0, 0, 0, 0])
        surface = pyrender.Mesh.from_trimesh(mesh, smooth=mesh.visual.kind == "texture")
        for primitive in surface.primitives:
            primitive.material.metallicFactor, primitive.material.roughnessFactor = 0.0, 0.7
        self.nodes = [self.scene.add(surface) for _ in range(copies)]
        # OpenGL puts pixel centres at halves.
        fx, fy, cx, cy = np.array([K[0, 0], K[1, 1], K[0, 2] + 0.5, K[1, 2] + 0.5]) * SAMPLES
        self.scene.add(pyrender.IntrinsicsCamera(fx, fy, cx, cy, znear=0.02, zfar=20))
        self.lamps = [self.scene.add(pyrender.DirectionalLight()) for _ in range(2)]

    def relight(self, rng):
        self.scene.ambient_light = rng.uniform(0.15, 0.5) * rng.uniform(0.9, 1.1, 3)
        for lamp in self.lamps:
            lamp.light.intensity, lamp.light.color = rng.uniform(0.3, 2), rng.uniform(0.8, 1, 3)
            lamp.rotation = Rotation.from_euler("xy", rng.uniform(-65, 65, 2), True).as_quat()

    def render(self, T_camera_object, background):
        """The frame, and the share of each pixel that is covered. Give a pose for each copy."""
        for node, T in zip(self.nodes, np.reshape(T_camera_object, (-1, 4, 4)), strict=True):
            self.scene.set_pose(node, OPENCV_TO_OPENGL @ T)
        colour, depth = self.gl.render(self.scene)
        colour, cover = (
            cv2.resize(image.astype(np.float32), self.size, interpolation=cv2.INTER_AREA)
            for image in (colour * (depth > 0)[..., None], depth > 0)
        )
        return (colour + background * (1 - cover[..., None])).round().astype(np.uint8), cover


def load_mesh(path):
    return trimesh.load_scene(path, process=False).dump()[0]
