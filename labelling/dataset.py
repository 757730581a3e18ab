"""Labels written as a dataset in BOP's layout, one scene for each segment."""

import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import trimesh

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.cameras.sources.base import Size
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.images import encode_image
from fs6d_edge.core.parts import Mesh, Part
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.evaluation.bop import PROVENANCE
from fs6d_edge.evaluation.bop_layout import SceneFolder
from fs6d_edge.labelling.labels import Labels
from fs6d_edge.labelling.review import contact_sheet, thumbnail
from fs6d_edge.labelling.silhouettes import Silhouette, draw_silhouette
from fs6d_edge.meshes.bop_models import model_path
from fs6d_edge.meshes.rasteriser import Rasteriser

REVIEW = "review.jpg"
_MOST_REVIEWED = 48
_ORIGIN = {"labels": "model-labelled", "by": "fs6d-edge label", "board": True}


class _SceneWriter:
    """Writes a scene's pictures as they come, and its tables at the end."""

    def __init__(self, folder: Path, bop_id: int, K: Array) -> None:
        self._scene = SceneFolder(folder)
        self._bop_id = bop_id
        self._K = K
        self._labels: dict[int, list[dict[str, Any]]] = {}
        self._details: dict[int, list[dict[str, Any]]] = {}

    def add(self, number: int, rgb: Array, pose: Rigid, silhouette: Silhouette) -> None:
        _write(self._scene.pictures / f"{number:06d}.jpg", encode_image(rgb, ".jpg"))
        _, png = cv2.imencode(".png", silhouette.mask)
        for kind in ("mask", "mask_visib"):
            _write(self._scene.folder / kind / f"{number:06d}_000000.png", png.tobytes())
        label = {
            "cam_R_m2c": pose.rotation.ravel().tolist(),
            "cam_t_m2c": (pose.translation * 1000).tolist(),
            "obj_id": self._bop_id,
        }
        self._labels[number] = [label]
        self._details[number] = [silhouette.details]

    def write_tables(self) -> None:
        camera = {"cam_K": self._K.ravel().tolist()}
        _write_json(self._scene.labels, self._labels)
        _write_json(self._scene.label_details, self._details)
        _write_json(self._scene.cameras, dict.fromkeys(self._labels, camera))


def write_dataset(
    folder: Path,
    labels: Labels,
    part: Part,
    mesh: Mesh,
    frames: Iterable[tuple[int, Array]],
    camera: Camera,
) -> None:
    """Write the labelled ones of `frames`, which are numbers and pixels, and a sheet to review."""
    bop_id = part.bop_id or labels.index + 1
    rasteriser = Rasteriser(mesh)
    scenes = {}
    labelled: dict[int, tuple[int, Rigid]] = {}  # each frame's scene and pose
    for scene, poses in enumerate(labels.segments, start=1):
        scenes[scene] = _SceneWriter(folder / "train" / f"{scene:06d}", bop_id, camera.K)
        labelled |= {number: (scene, pose) for number, pose in poses.items()}
    step = math.ceil(len(labelled) / _MOST_REVIEWED)
    reviewed = list(labelled)[::step]

    thumbnails = []
    wanted = ((number, rgb) for number, rgb in frames if number in labelled)
    for number, rgb in _undistorted(wanted, camera):
        scene, pose = labelled[number]
        size = _size_of(rgb)
        silhouette = draw_silhouette(rasteriser, part.as_unit_pose(pose), camera.K, size)
        scenes[scene].add(number, rgb, pose, silhouette)
        if number in reviewed:
            thumbnails.append(thumbnail(rgb, silhouette.mask, f"{scene}/{number}"))

    for writer in scenes.values():
        writer.write_tables()
    _write_json(folder / "camera.json", _camera_info(camera, size))
    _write_json(folder / PROVENANCE, _ORIGIN)
    _write_model(folder / "models", bop_id, part, mesh)
    _write(folder / REVIEW, encode_image(contact_sheet(thumbnails), ".jpg"))


def _undistorted(
    frames: Iterable[tuple[int, Array]], camera: Camera
) -> Iterator[tuple[int, Array]]:
    """As an ideal camera with the same matrix would see them, since BOP has no lens model."""
    if not camera.fisheye and not any(camera.distortion):
        yield from frames
        return
    maps = None
    for number, rgb in frames:
        if maps is None:
            maps = camera.maps_for(np.eye(3), camera.K, _size_of(rgb))
        yield number, cv2.remap(rgb, *maps, cv2.INTER_CUBIC)


def _size_of(rgb: Array) -> Size:
    height, width, _ = rgb.shape
    return width, height


def _camera_info(camera: Camera, size: Size) -> dict[str, float]:
    width, height = size
    return {
        "fx": camera.fx,
        "fy": camera.fy,
        "cx": camera.cx,
        "cy": camera.cy,
        "width": width,
        "height": height,
    }


def _write_model(folder: Path, bop_id: int, part: Part, mesh: Mesh) -> None:
    """The bundle's mesh, back in its file's frame, in millimetres."""
    _write_json(folder / "models_info.json", {bop_id: _model_info(part)})
    vertices_mm = (mesh.vertices.astype(float) * part.diameter_m + part.centre_m) * 1000
    model = trimesh.Trimesh(vertices_mm, mesh.faces, vertex_colors=mesh.colours, process=False)
    model.export(model_path(folder, bop_id))


def _model_info(part: Part) -> dict[str, Any]:
    info = {"name": part.name, "diameter": part.diameter_m * 1000}
    bounds_m = {"min": part.centre_m - part.extent_m / 2, "size": part.extent_m}
    for kind, lengths_m in bounds_m.items():
        for axis, length_m in zip("xyz", lengths_m, strict=True):
            info[f"{kind}_{axis}"] = length_m * 1000
    symmetries = {kind: moves for kind, moves in part.symmetry.as_bop().items() if moves}
    return info | symmetries


def _write_json(path: Path, content: object) -> None:
    _write(path, json.dumps(content).encode())


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
