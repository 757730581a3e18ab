"""Mesh files, read strictly: trimesh passes over much damage in silence."""

import codecs
import importlib.util
import re
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import trimesh
from PIL import Image

from fs6d_edge.core.errors import InputError, brief
from fs6d_edge.meshes.mesh_sizes import least_triangles

STEP_SUFFIXES = (".step", ".stp")
MESH_SUFFIXES = (".ply", ".obj", ".stl", ".glb", ".gltf", *STEP_SUFFIXES)
MOST_TRIANGLES, _MOST_BYTES = 20_000_000, 2 << 30
_NOT_PICTURES = (".mtl", ".bin")
_MAP_OPTIONS = re.compile(
    r"^(\s*-[a-z]+(\s+(-?[\d.]+|on|off)(?=\s))+)+"
)  # as in map_Kd -s 1 1 1 FILE


class _Companions(trimesh.resolvers.Resolver):  # type: ignore[misc]
    """Finds materials and textures, and notes those that are missing or damaged."""

    def __init__(self, path: Path) -> None:
        self._folder, self.faults = path.parent, list[str]()

    def get(self, name: str) -> bytes:
        name = _MAP_OPTIONS.sub("", name).strip().strip('"')
        path = self._find(PurePosixPath(name.replace("\\", "/")))
        if path is None:
            self.faults.append(f"{name}, which is missing. Put it beside the mesh.")
            raise FileNotFoundError(name)
        data = path.read_bytes()
        if path.suffix.lower() not in _NOT_PICTURES:
            try:
                Image.open(BytesIO(data)).load()
            except Exception:  # each of Pillow's decoders raises its own
                self.faults.append(f"{name}, which is damaged. Save it again as PNG or JPEG.")
                raise
        return data.removeprefix(codecs.BOM_UTF8)

    def _find(self, name: PurePosixPath) -> Path | None:
        """Files made on Windows get the case wrong, and name folders of that machine."""
        for steps in (name.parts, name.parts[-1:]):
            found: Path | None = self._folder
            for step in steps:
                found = found and _child(found, step)
            if found and found.is_file():
                return found
        return None

    def keys(self) -> list[str]:
        return []

    def write(self, name: str, data: bytes) -> None:
        raise PermissionError(name)

    def namespaced(self, namespace: str) -> "_Companions":
        return self


def _child(folder: Path, name: str) -> Path | None:
    if name == "/" or not folder.is_dir():
        return None
    if (folder / name).exists():
        return folder / name
    return next((path for path in folder.iterdir() if path.name.lower() == name.lower()), None)


def read_surfaces(path: Path, materials: bool = True) -> list[Any]:
    """The file's triangle meshes, each moved by its node's transform, in the file's units."""
    _refuse_unreadable(path)
    companions = _Companions(path)
    options = (
        {"merge_primitives": False}
        if path.suffix.lower() in STEP_SUFFIXES
        else {"resolver": companions, "process": False, "skip_materials": not materials}
    )
    try:
        data = BytesIO(path.read_bytes().removeprefix(codecs.BOM_UTF8))
        pieces = trimesh.load_scene(data, path.suffix[1:].lower(), **options).dump()
    except Exception as error:  # trimesh's parsers raise whatever the damage trips
        if not companions.faults:
            raise InputError(
                f"Mesh {path} is damaged ({brief(error)}). Export it again."
            ) from error
    if companions.faults:
        raise InputError(f"Mesh {path} needs {companions.faults[0]}")
    surfaces = [p for p in pieces if isinstance(p, trimesh.Trimesh) and len(p.faces)]
    if not surfaces:
        kind = "only points" if any(len(p.vertices) for p in pieces) else "no triangles"
        raise InputError(f"Mesh {path} holds {kind}. Export it again, as a surface.")
    _refuse_too_many(path, sum(len(surface.faces) for surface in surfaces))
    for surface in surfaces:
        vertices, faces = surface.vertices, surface.faces
        whole = vertices.shape[1:] == faces.shape[1:] == (3,) and np.abs(vertices).max() < 1e15
        if not whole or faces.min() < 0 or faces.max() >= len(vertices):
            raise InputError(f"Mesh {path} has invalid vertices or faces. Export it again.")
    return surfaces


def _refuse_unreadable(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"Mesh {path} does not exist. Check the path.")
    if path.suffix.lower() not in MESH_SUFFIXES:
        raise InputError(
            f"{path} is not a known kind of mesh. Export it as PLY, OBJ, STL, GLB or STEP."
        )
    if path.suffix.lower() in STEP_SUFFIXES and not importlib.util.find_spec("cascadio"):
        raise InputError(
            f'{path} needs the STEP reader. In the checkout, run: pip install ".[step]"'
        )
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"Mesh {path} is over {_MOST_BYTES >> 30} GiB. Export it coarser.")
    _refuse_too_many(path, least_triangles(path))


def _refuse_too_many(path: Path, triangles: int) -> None:
    if triangles > MOST_TRIANGLES:
        raise InputError(f"Mesh {path} has over {MOST_TRIANGLES:,} triangles. Export it coarser.")
