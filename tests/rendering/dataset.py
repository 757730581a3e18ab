"""A BOP dataset of the demo object, rendered by pyrender over photographs.

python -m tests.rendering.dataset PHOTOGRAPHS OUTPUT [FRAMES]
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
import trimesh
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from fs6d_edge.synthesis import paper_solid
from tests.rendering.renderer import Renderer

K = np.array([[610.0, 0, 323], [0, 607, 236], [0, 0, 1]])
SIZE = (640, 480)
DISTANCES_M = (0.25, 0.9)


def write_dataset(folder, backgrounds, frames, seed=0):
    """Any rotation, anywhere in the frame, with blur, noise and JPEG. `backgrounds` are RGB."""
    rng, mesh = np.random.default_rng(seed), paper_solid.mesh()
    scene, renderer = folder / "test/000001", Renderer(mesh, K, SIZE)
    (scene / "rgb").mkdir(parents=True, exist_ok=True)
    labels, boxes = {}, {}
    for index in range(frames):
        T = np.eye(4)
        T[:3, :3] = Rotation.from_quat(rng.normal(size=4)).as_matrix()
        ray = np.linalg.solve(K, [*rng.uniform(0.2, 0.8, 2) * SIZE, 1])
        T[:3, 3] = ray * rng.uniform(*DISTANCES_M) - T[:3, :3] @ mesh.bounds.mean(0)
        renderer.relight(rng)
        rgb, cover = renderer.render(T, cv2.resize(backgrounds[index % len(backgrounds)], SIZE))
        rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 1)) + rng.normal(0, 3, rgb.shape)
        cv2.imwrite(
            str(scene / f"rgb/{index:06d}.jpg"), rgb[..., ::-1].clip(0, 255).astype(np.uint8)
        )
        R, t = T[:3, :3].ravel().tolist(), (T[:3, 3] * 1000).tolist()
        labels[index] = [{"obj_id": 1, "cam_R_m2c": R, "cam_t_m2c": t}]
        boxes[index] = [{"bbox_obj": cv2.boundingRect((cover > 0.5).view(np.uint8))}]
    (folder / "models").mkdir(exist_ok=True)
    vertices, faces = trimesh.remesh.subdivide_to_size(mesh.vertices * 1000, mesh.faces, 8)
    trimesh.Trimesh(vertices, faces).export(folder / "models/obj_000001.ply")
    (fx, _, cx), (_, fy, cy), _ = K.tolist()
    for path, content in {
        scene / "scene_gt.json": labels,
        scene / "scene_gt_info.json": boxes,
        scene / "scene_camera.json": {index: {"cam_K": K.ravel().tolist()} for index in labels},
        folder / "models/models_info.json": {1: {"diameter": pdist(mesh.vertices).max() * 1000}},
        folder / "camera.json": {
            "fx": fx,
            "fy": fy,
            "cx": cx,
            "cy": cy,
            "width": 640,
            "height": 480,
        },
    }.items():
        path.write_text(json.dumps(content))
    return folder


def read_photographs(folder):
    return [cv2.imread(str(path))[..., ::-1] for path in sorted(folder.glob("*.jpg"))]


if __name__ == "__main__":
    write_dataset(Path(sys.argv[2]), read_photographs(Path(sys.argv[1])), int([*sys.argv, 300][3]))
