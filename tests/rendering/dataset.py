"""A BOP dataset of one object, rendered by pyrender over photographs.

python -m tests.rendering.dataset PHOTOGRAPHS OUTPUT [--mesh FILE_IN_METRES] [--copies N]
"""

import json
from pathlib import Path

import cv2
import numpy as np
import trimesh
import typer
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation
from trimesh import transform_points

from fs6d_edge.meshes import paper_solid
from tests.rendering.renderer import Renderer, load_mesh

K = np.array([[610.0, 0, 323], [0, 607, 236], [0, 0, 1]])
SIZE = (640, 480)
# In diameters. A heap has to be further off, and nearer the middle, to fit in the frame.
DISTANCES, HEAP_DISTANCES = (2.4, 8.6), (5, 8.6)


def write_dataset(folder, backgrounds, frames, seed=0, mesh=None, copies=1, info=None):
    """Any rotation, anywhere in the frame, with blur, noise and JPEG. `backgrounds` are RGB.

    `mesh` is a trimesh in metres, by default the demo object. `info` adds to models_info.json.
    """
    rng, mesh = np.random.default_rng(seed), paper_solid.mesh() if mesh is None else mesh
    scene, renderer = folder / "test/000001", Renderer(mesh, K, SIZE, copies)
    (scene / "rgb").mkdir(parents=True, exist_ok=True)
    points, hull = trimesh.sample.sample_surface(mesh, 2000, seed=0)[0], mesh.convex_hull.vertices
    diameter, labels, boxes = pdist(hull).max(), {}, {}
    for index in range(frames):
        poses = heap(rng, points, diameter, copies)
        renderer.relight(rng)
        rgb, _ = renderer.render(poses, cv2.resize(backgrounds[index % len(backgrounds)], SIZE))
        rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 1)) + rng.normal(0, 3, rgb.shape)
        bgr = rgb[..., ::-1].clip(0, 255).astype(np.uint8)
        cv2.imwrite(str(scene / f"rgb/{index:06d}.jpg"), bgr)
        labels[index] = [label(T) for T in poses]
        boxes[index] = [{"bbox_obj": box(transform_points(hull, T))} for T in poses]
    for name in ("models", "models_eval"):
        (folder / name).mkdir(exist_ok=True)
    trimesh.Trimesh(mesh.vertices * 1000, mesh.faces).export(folder / "models/obj_000001.ply")
    corners = np.arange(len(points) // 3 * 3).reshape(-1, 3)
    trimesh.Trimesh(points * 1000, corners).export(folder / "models_eval/obj_000001.ply")
    (fx, _, cx), (_, fy, cy), _ = K.tolist()
    camera = {"fx": fx, "fy": fy, "cx": cx, "cy": cy, "width": SIZE[0], "height": SIZE[1]}
    models_info = {1: {"diameter": diameter * 1000, **(info or {})}}
    for path, content in {
        scene / "scene_gt.json": labels,
        scene / "scene_gt_info.json": boxes,
        scene / "scene_camera.json": {index: {"cam_K": K.ravel().tolist()} for index in labels},
        folder / "models/models_info.json": models_info,
        folder / "models_eval/models_info.json": models_info,
        folder / "camera.json": camera,
    }.items():
        path.write_text(json.dumps(content))
    return folder


def heap(rng, points, diameter, copies):
    """Poses of copies that each slide in from one side until they touch the others."""
    margin, distances = (0.2, DISTANCES) if copies == 1 else (0.42, HEAP_DISTANCES)
    ray = np.linalg.solve(K, [*rng.uniform(margin, 1 - margin, 2) * SIZE, 1])
    middle, poses = ray * rng.uniform(*distances) * diameter, []
    for index in range(copies):
        T = np.eye(4)
        T[:3, :3] = Rotation.from_quat(rng.normal(size=4)).as_matrix()
        T[:3, 3] = middle - T[:3, :3] @ points.mean(0)
        if poses:
            bearing = 2 * np.pi * (index + rng.uniform(-0.2, 0.2)) / (copies - 1)
            way = np.array([np.cos(bearing), np.sin(bearing), rng.uniform(-0.4, 0.4)])
            others = KDTree(np.concatenate([transform_points(points, P) for P in poses]))
            T[:3, 3] += way * 1.5 * diameter
            for _ in range(8):
                T[:3, 3] -= way * 0.9 * others.query(transform_points(points[::4], T))[0].min()
        poses.append(T)
    return poses


def label(T):
    R, t = T[:3, :3].ravel().tolist(), (T[:3, 3] * 1000).tolist()
    return {"obj_id": 1, "cam_R_m2c": R, "cam_t_m2c": t}


def box(points):
    pixels = (points / points[:, 2:] @ K.T)[:, :2]
    return [*pixels.min(0), *np.ptp(pixels, axis=0)]


def read_photographs(folder):
    return [cv2.imread(str(path))[..., ::-1] for path in sorted(folder.glob("*.jpg"))]


def main(
    photographs: Path, output: Path, frames: int = 300, mesh: Path | None = None, copies: int = 1,
    info: str = "{}",
):  # fmt: skip
    backgrounds, loaded = read_photographs(photographs), mesh and load_mesh(mesh)
    write_dataset(output, backgrounds, frames, 0, loaded, copies, json.loads(info))


if __name__ == "__main__":
    typer.run(main)
