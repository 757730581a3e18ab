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
from tests.rendering.clip import SIZE, pose_matrix
from tests.rendering.renderer import Renderer, load_mesh

K = np.array([[610.0, 0, 323], [0, 607, 236], [0, 0, 1]])
# In diameters, and as shares of the frame. A heap has to be further off, and nearer the middle,
# to fit in the frame.
DISTANCES = (2.4, 8.6)
MARGIN = 0.2
HEAP_DISTANCES = (5, 8.6)
HEAP_MARGIN = 0.42

_SURFACE_POINTS = 2000
# A copy starts so many diameters from its heap, and closes most of the gap so many times.
_START_DIAMETERS = 1.5
_CLOSED_SHARE = 0.9
_SLIDES = 8


def write_dataset(folder, backgrounds, frames, seed=0, mesh=None, copies=1, info=None):
    """Any rotation, anywhere in the frame, with blur, noise and JPEG. `backgrounds` are RGB.

    `mesh` is a trimesh in metres, by default the demo object. `info` adds to models_info.json.
    """
    if mesh is None:
        mesh = paper_solid.mesh()
    rng = np.random.default_rng(seed)
    renderer = Renderer(mesh, K, SIZE, copies)
    points, _ = trimesh.sample.sample_surface(mesh, _SURFACE_POINTS, seed=0)
    hull = mesh.convex_hull.vertices
    diameter = pdist(hull).max()

    scene = folder / "test/000001"
    (scene / "rgb").mkdir(parents=True, exist_ok=True)
    labels = {}
    details = {}
    for index in range(frames):
        poses = heap(rng, points, diameter, copies)
        background = cv2.resize(backgrounds[index % len(backgrounds)], SIZE)
        rgb = _photograph(renderer, poses, background, rng)
        cv2.imwrite(str(scene / f"rgb/{index:06d}.jpg"), cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
        labels[index] = [_label(pose) for pose in poses]
        details[index] = [{"bbox_obj": _box(transform_points(hull, pose))} for pose in poses]

    cameras = {index: {"cam_K": K.ravel().tolist()} for index in labels}
    _write_json(scene / "scene_gt.json", labels)
    _write_json(scene / "scene_gt_info.json", details)
    _write_json(scene / "scene_camera.json", cameras)
    _write_json(folder / "camera.json", _camera_info())
    _write_models(folder, mesh, points, {"diameter": diameter * 1000, **(info or {})})
    return folder


def heap(rng, points, diameter, copies):
    """Poses of copies that each slide in from one side until they touch the others."""
    margin = MARGIN if copies == 1 else HEAP_MARGIN
    distances = DISTANCES if copies == 1 else HEAP_DISTANCES
    pixel = rng.uniform(margin, 1 - margin, 2) * SIZE
    middle = np.linalg.solve(K, [*pixel, 1]) * rng.uniform(*distances) * diameter
    poses = []
    for index in range(copies):
        rotation = Rotation.from_quat(rng.normal(size=4)).as_matrix()
        pose = pose_matrix(rotation, middle - rotation @ points.mean(0))
        if poses:
            bearing = 2 * np.pi * (index + rng.uniform(-0.2, 0.2)) / (copies - 1)
            outwards = np.array([np.cos(bearing), np.sin(bearing), rng.uniform(-0.4, 0.4)])
            _slide_in(pose, outwards, poses, points, diameter)
        poses.append(pose)
    return poses


def read_photographs(folder):
    """A folder's JPEG files, as RGB."""
    paths = sorted(folder.glob("*.jpg"))
    return [cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB) for path in paths]


def _slide_in(pose, outwards, others, points, diameter):
    """Changes `pose`. A quarter of the points is enough to measure the gap."""
    obstacles = KDTree(np.concatenate([transform_points(points, other) for other in others]))
    pose[:3, 3] += outwards * _START_DIAMETERS * diameter
    for _ in range(_SLIDES):
        gaps, _ = obstacles.query(transform_points(points[::4], pose))
        pose[:3, 3] -= outwards * _CLOSED_SHARE * gaps.min()


def _photograph(renderer, poses, background, rng):
    renderer.relight(rng)
    rgb, _ = renderer.render(poses, background)
    blurred = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 1))
    noisy = blurred + rng.normal(0, 3, rgb.shape)
    return noisy.clip(0, 255).astype(np.uint8)


def _label(pose):
    return {
        "obj_id": 1,
        "cam_R_m2c": pose[:3, :3].ravel().tolist(),
        "cam_t_m2c": (pose[:3, 3] * 1000).tolist(),
    }


def _box(points):
    """x, y, width and height."""
    pixels = (points / points[:, 2:] @ K.T)[:, :2]
    return [*pixels.min(0), *np.ptp(pixels, axis=0)]


def _camera_info():
    (fx, _, cx), (_, fy, cy), _ = K.tolist()
    width, height = SIZE
    return {"fx": fx, "fy": fy, "cx": cx, "cy": cy, "width": width, "height": height}


def _write_models(folder, mesh, points, info):
    # A scorer reads only vertices, so any triangles will do between the surface's points.
    triangles = np.arange(len(points) // 3 * 3).reshape(-1, 3)
    models = {
        "models": trimesh.Trimesh(mesh.vertices * 1000, mesh.faces),
        "models_eval": trimesh.Trimesh(points * 1000, triangles),
    }
    for name, model in models.items():
        (folder / name).mkdir(exist_ok=True)
        model.export(folder / name / "obj_000001.ply")
        _write_json(folder / name / "models_info.json", {1: info})


def _write_json(path, content):
    path.write_text(json.dumps(content))


def main(
    photographs: Path,
    output: Path,
    frames: int = 300,
    mesh: Path | None = None,
    copies: int = 1,
    info: str = "{}",
):
    """Render a dataset. INFO is JSON to add to the object's entry in models_info.json."""
    backgrounds = read_photographs(photographs)
    loaded = load_mesh(mesh) if mesh else None
    write_dataset(output, backgrounds, frames, mesh=loaded, copies=copies, info=json.loads(info))


if __name__ == "__main__":
    typer.run(main)
