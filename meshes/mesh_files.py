"""Mesh files, read strictly: trimesh passes over much damage in silence."""

import codecs
import importlib.util
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from fs6d_edge.core.errors import InputError, brief
from fs6d_edge.meshes.companions import Companions
from fs6d_edge.meshes.mesh_sizes import least_triangles

STEP_SUFFIXES = (".step", ".stp")
GLTF_SUFFIXES = (".glb", ".gltf")
MESH_SUFFIXES = (".ply", ".obj", ".stl", *GLTF_SUFFIXES, *STEP_SUFFIXES)
MOST_TRIANGLES = 20_000_000
_MOST_GIB = 2
# A larger coordinate is damage, in any unit.
_MOST_COORDINATE = 1e15


def read_surfaces(path: Path, materials: bool = True) -> list[Any]:
    """The file's triangle meshes, each moved by its node's transform, in the file's units."""
    _refuse_unreadable(path)
    pieces = _read_pieces(path, materials)
    surfaces = [one for one in pieces if isinstance(one, trimesh.Trimesh) and len(one.faces)]
    if not surfaces:
        has_points = any(len(piece.vertices) for piece in pieces)
        contents = "only points" if has_points else "no triangles"
        raise InputError(f"Mesh {path} holds {contents}. Export it again, as a surface.")
    _refuse_too_many(path, sum(len(surface.faces) for surface in surfaces))
    if not all(_is_valid(surface) for surface in surfaces):
        raise InputError(f"Mesh {path} has invalid vertices or faces. Export it again.")
    return surfaces


def _read_pieces(path: Path, materials: bool) -> list[Any]:
    """All of the file's geometry: meshes, points and lines."""
    suffix = path.suffix.lower()
    companions = Companions(path)
    options: dict[str, Any]
    if suffix in STEP_SUFFIXES:
        options = {"merge_primitives": False}
    else:
        options = {"resolver": companions, "process": False, "skip_materials": not materials}
    try:
        data = BytesIO(path.read_bytes().removeprefix(codecs.BOM_UTF8))
        pieces = trimesh.load_scene(data, suffix.removeprefix("."), **options).dump()
    except Exception as error:  # trimesh's parsers raise whatever the damage trips
        if not companions.faults:
            message = f"Mesh {path} is damaged ({brief(error)}). Export it again."
            raise InputError(message) from error
    if companions.faults:
        raise InputError(f"Mesh {path} needs {companions.faults[0]}")
    return pieces


def _is_valid(surface: Any) -> bool:
    vertices = surface.vertices
    faces = surface.faces
    if vertices.shape[1:] != (3,) or faces.shape[1:] != (3,):
        return False
    is_finite = np.abs(vertices).max() < _MOST_COORDINATE
    return bool(is_finite and faces.min() >= 0 and faces.max() < len(vertices))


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
    if path.stat().st_size > _MOST_GIB * 2**30:
        raise InputError(f"Mesh {path} is over {_MOST_GIB} GiB. Export it coarser.")
    _refuse_too_many(path, least_triangles(path))


def _refuse_too_many(path: Path, triangles: int) -> None:
    if triangles > MOST_TRIANGLES:
        raise InputError(f"Mesh {path} has over {MOST_TRIANGLES:,} triangles. Export it coarser.")
