"""Mesh files to parts."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import trimesh
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError, brief
from fs6d_edge.core.geometry import sphere_directions
from fs6d_edge.core.parts import Mesh, Part

MESH_SUFFIXES = (".ply", ".obj", ".stl", ".glb", ".gltf")
METRES_PER_UNIT = {"mm": 0.001, "cm": 0.01, "m": 1.0, "in": 0.0254}
DIAMETERS_M = (0.002, 10.0)
# An object spans under 300 rendered pixels, so finer textures would only alias.
_TEXTURE_SIDE = 768


class _Companions(trimesh.resolvers.FilePathResolver):  # type: ignore[misc]
    """Notes the materials and textures that are not found, which trimesh passes over in silence."""

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self.missing: list[str] = []

    def get(self, name: str) -> bytes:
        try:
            return super().get(name.replace("\\", "/"))
        except (OSError, ValueError):
            self.missing.append(name)
            raise


def read_surfaces(path: Path, materials: bool = True) -> list[Any]:
    """The file's triangle meshes, each moved by its node's transform, in the file's units."""
    if not path.is_file():
        raise InputError(f"Mesh {path} does not exist. Check the path.")
    if path.suffix.lower() not in MESH_SUFFIXES:
        raise InputError(f"{path} is not a known kind of mesh. Export it as PLY, OBJ, STL or GLB.")
    companions = _Companions(path)
    try:
        scene = trimesh.load_scene(
            path, resolver=companions, process=False, skip_materials=not materials
        )
        pieces = scene.dump()
    except Exception as error:  # trimesh's parsers raise whatever the damage trips
        raise InputError(f"Mesh {path} is damaged ({brief(error)}). Export it again.") from error
    if companions.missing:
        raise InputError(
            f"Mesh {path} needs {companions.missing[0]}, which is missing. Put it beside the mesh."
        )
    surfaces = [p for p in pieces if isinstance(p, trimesh.Trimesh) and len(p.faces)]
    if not surfaces:
        raise InputError(f"Mesh {path} holds no triangles. Export it again, as a surface.")
    for surface in surfaces:
        vertices, faces = surface.vertices, surface.faces
        if not np.isfinite(vertices).all() or faces.min() < 0 or faces.max() >= len(vertices):
            raise InputError(f"Mesh {path} has invalid vertices or faces. Export it again.")
    return surfaces


def load_part(path: Path, units: str | None) -> tuple[Part, Mesh]:
    surfaces = read_surfaces(path)
    if units is None and path.suffix.lower() in (".glb", ".gltf"):
        units = "m"  # by the glTF specification
    if units not in METRES_PER_UNIT:
        raise InputError(f"The unit of {path} is unknown. Give --units mm, cm, m or in.")
    used = np.concatenate([s.vertices[np.unique(s.faces)] for s in surfaces])
    low, high = used.min(0), used.max(0)
    centre, scale = (low + high) / 2, METRES_PER_UNIT[units]
    diameter = _diameter(used - centre)
    if not DIAMETERS_M[0] <= diameter * scale <= DIAMETERS_M[1]:
        raise InputError(
            f"In {units}, {path} is {diameter * scale * 1000:.4g} mm across, outside 2 mm to 10 m. "
            "Check --units."
        )
    pieces = [_paint(Mesh.plain((s.vertices - centre) / diameter, s.faces), s) for s in surfaces]
    mesh = join_meshes(pieces)
    # One flat colour is a CAD program's display colour, not the part's.
    coloured = len(mesh.textures) > 0 or bool(np.ptp(mesh.colours, axis=0).any())
    if not coloured:
        mesh = replace(mesh, colours=np.full_like(mesh.colours, 255))
    return Part(path.stem, diameter * scale, centre * scale, (high - low) * scale, coloured), mesh


def join_meshes(pieces: list[Mesh]) -> Mesh:
    moved, vertices, textures = [], 0, 0
    for piece in pieces:
        index = np.where(piece.face_texture < 0, -1, piece.face_texture + textures)
        moved.append(replace(piece, faces=piece.faces + vertices, face_texture=index))
        vertices, textures = vertices + len(piece.vertices), textures + len(piece.textures)
    arrays = {f.name: [getattr(piece, f.name) for piece in moved] for f in fields(Mesh)}
    arrays["textures"] = [t for t in arrays["textures"] if len(t)] or arrays["textures"]
    return Mesh(**{name: np.concatenate(parts) for name, parts in arrays.items()})


def _diameter(points: Array) -> float:
    if len(points) < 4 or not np.ptp(points, axis=0).any():
        return float(cdist(points[:3], points[:3]).max())
    hull = points[ConvexHull(points, qhull_options="QJ").vertices]
    if len(hull) > 4000:
        hull = hull[[int((hull @ d).argmax()) for d in sphere_directions(4000)]]
    return float(cdist(hull, hull).max())


def _paint(mesh: Mesh, surface: Any) -> Mesh:
    visual = surface.visual
    if visual.kind != "texture":
        return replace(mesh, colours=np.ascontiguousarray(visual.vertex_colors[:, :3]))
    material = visual.material
    if isinstance(material, trimesh.visual.material.PBRMaterial):
        image, factor = material.baseColorTexture, material.baseColorFactor
        linear = np.ones(3) if factor is None else factor[:3] / 255
        colour = linear ** (1 / 2.2) * 255
    else:
        image = material.image
        colour = material.main_color[:3] if image is None else np.full(3, 255)
    mesh = replace(mesh, colours=np.tile(np.round(colour).astype(np.uint8), (len(mesh.uv), 1)))
    if image is None or visual.uv is None or _is_placeholder(image):
        return mesh
    size = (_TEXTURE_SIDE, _TEXTURE_SIDE)
    texture = cv2.resize(np.asarray(image.convert("RGB")), size, interpolation=cv2.INTER_AREA)
    return replace(
        mesh,
        uv=np.asarray(visual.uv, np.float32),
        face_texture=np.zeros(len(mesh.faces), np.int16),
        textures=texture[None],
    )


def _is_placeholder(image: Any) -> bool:
    """trimesh gives a 2x2 grey image to a mesh that has UVs and no material."""
    return bool(max(image.size) <= 2)
