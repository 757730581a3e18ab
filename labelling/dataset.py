"""Labels written as a dataset in BOP's layout, one scene for each segment."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import trimesh

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import dehomogenise
from fs6d_edge.core.images import encode_image
from fs6d_edge.core.parts import Mesh, Part
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.evaluation.bop import PROVENANCE
from fs6d_edge.labelling.labels import Labels
from fs6d_edge.labelling.review import contact_sheet, thumbnail
from fs6d_edge.meshes.bop_models import model_path
from fs6d_edge.meshes.rasteriser import Rasteriser

REVIEW = "review.jpg"
_REVIEWED = 48


def write_dataset(
    folder: Path, labels: Labels, part: Part, mesh: Mesh, frames: Iterable[tuple[int, Array]],
    camera: Camera,
) -> None:  # fmt: skip
    """BOP has no lens model, so the frames are undistorted."""
    bop_id, rasteriser = part.bop_id or labels.index + 1, Rasteriser(mesh)
    where = {n: (k, T) for k, poses in enumerate(labels.segments, 1) for n, T in poses.items()}
    shown, thumbnails = list(where)[:: -(-len(where) // _REVIEWED)], []
    tables: dict[Path, dict[Any, Any]] = defaultdict(dict)
    maps = None
    for number, rgb in (frame for frame in frames if frame[0] in where):
        (segment, T), size = where[number], (rgb.shape[1], rgb.shape[0])
        if camera.fisheye or any(camera.distortion):
            maps = maps or camera.maps_for(np.eye(3), camera.K, size)
            rgb = cv2.remap(rgb, *maps, cv2.INTER_CUBIC)
        scene = folder / "train" / f"{segment:06d}"
        unit = part.as_unit_pose(T)
        mask, info = _silhouette(rasteriser, unit, camera.K, size)
        _write(scene / f"rgb/{number:06d}.jpg", encode_image(rgb, ".jpg"))
        for kind in ("mask", "mask_visib"):
            _write(
                scene / f"{kind}/{number:06d}_000000.png", cv2.imencode(".png", mask)[1].tobytes()
            )
        pose = {
            "cam_R_m2c": T.rotation.ravel().tolist(),
            "cam_t_m2c": (T.translation * 1000).tolist(),
        }
        tables[scene / "scene_gt.json"][number] = [pose | {"obj_id": bop_id}]
        tables[scene / "scene_gt_info.json"][number] = [info]
        tables[scene / "scene_camera.json"][number] = {"cam_K": camera.K.ravel().tolist()}
        if number in shown:
            thumbnails.append(thumbnail(rgb, mask, f"{segment}/{number}"))
    tables[folder / "camera.json"] = {key: getattr(camera, key) for key in ("fx", "fy", "cx", "cy")}
    tables[folder / "camera.json"] |= {"width": size[0], "height": size[1]}
    tables[folder / PROVENANCE] = {
        "labels": "model-labelled",
        "by": "fs6d-edge label",
        "board": True,
    }
    tables[folder / "models/models_info.json"] = {bop_id: _model_info(part)}
    for path, content in tables.items():
        _write(path, json.dumps(content).encode())
    vertices = (mesh.vertices.astype(float) * part.diameter_m + part.centre_m) * 1000
    model = trimesh.Trimesh(vertices, mesh.faces, vertex_colors=mesh.colours, process=False)
    model.export(model_path(folder / "models", bop_id))
    _write(folder / REVIEW, encode_image(contact_sheet(thumbnails), ".jpg"))


def _silhouette(
    rasteriser: Rasteriser, pose: Rigid, K: Array, size: tuple[int, int]
) -> tuple[Array, dict[str, Any]]:
    """The mask, and BOP's facts about it. Nothing is known of what hides the part."""
    pixels = dehomogenise(rasteriser.homogeneous_pixels(pose, K))
    corner = np.floor(pixels.min(0)).astype(int) - 1
    side = min(int(np.ptp(pixels, axis=0).max()) + 4, 2 * max(size))
    window = K - np.outer([*corner, 0], [0, 0, 1])
    whole = (rasteriser.visibility(pose, window, side)[0] >= 0).astype(np.uint8) * np.uint8(255)
    mask = cv2.warpAffine(
        whole, np.column_stack([np.eye(2), corner]), size, flags=cv2.INTER_NEAREST
    )
    (x, y, width, height), counts = cv2.boundingRect(whole), map(cv2.countNonZero, (whole, mask))
    everything, visible = counts
    return mask, {
        "bbox_obj": [x + int(corner[0]), y + int(corner[1]), width, height],
        "bbox_visib": list(cv2.boundingRect(mask)),
        "px_count_all": everything,
        "px_count_visib": visible,
        "visib_fract": visible / max(everything, 1),
    }


def _model_info(part: Part) -> dict[str, Any]:
    bounds = {"min": part.centre_m - part.extent_m / 2, "size": part.extent_m}
    sizes = {
        f"{k}_{a}": v * 1000
        for k, values in bounds.items()
        for a, v in zip("xyz", values, strict=True)
    }
    symmetries = {key: value for key, value in part.symmetry.as_bop().items() if value}
    return {"name": part.name, "diameter": part.diameter_m * 1000} | sizes | symmetries


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
