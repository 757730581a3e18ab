"""Mesh files to parts."""

from pathlib import Path
from typing import Any

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.geometry import area_vectors
from fs6d_edge.core.names import printable_name
from fs6d_edge.core.parts import Mesh, Part, describe_size
from fs6d_edge.meshes.diameter import diameter_of
from fs6d_edge.meshes.materials import has_several_colours, painted
from fs6d_edge.meshes.mesh_files import GLTF_SUFFIXES, STEP_SUFFIXES, read_surfaces
from fs6d_edge.meshes.simplify import simplified

METRES_PER_UNIT = {"mm": 0.001, "cm": 0.01, "m": 1.0, "in": 0.0254}
_LEAST_DIAMETER_M = 0.002
_MOST_DIAMETER_M = 10.0
# For a part outside those limits, the unit that brings it nearest to this is suggested.
_USUAL_DIAMETER_M = 0.1


def load_part(path: Path, units: str | None) -> tuple[Part, Mesh]:
    """The part in a mesh file, and its mesh in the unit frame. `units` are those of the file."""
    surfaces = read_surfaces(path)
    units = _units_of(path, units)
    surfaces = _without_collapsed_faces(path, surfaces)

    vertices = np.concatenate([surface.vertices for surface in surfaces])
    low = vertices.min(0)
    high = vertices.max(0)
    centre = (low + high) / 2
    extent = high - low
    diameter = diameter_of(vertices - centre)
    _refuse_unlikely_size(path, units, diameter, extent)

    pieces = []
    for surface in surfaces:
        white = Mesh.plain((surface.vertices - centre) / diameter, surface.faces)
        pieces.append(painted(white, surface.visual))
    mesh = simplified(join_meshes(pieces))
    # One flat colour is a CAD program's display colour, not the part's.
    coloured = has_several_colours(mesh)
    if not coloured:
        mesh = mesh.without_colours()

    metres = METRES_PER_UNIT[units]
    name = printable_name(path.stem)
    return Part(name, diameter * metres, centre * metres, extent * metres, coloured), mesh


def join_meshes(pieces: list[Mesh]) -> Mesh:
    """One mesh with the triangles and textures of all the pieces."""
    faces = []
    face_textures = []
    vertex_count = 0
    texture_count = 0
    for piece in pieces:
        faces.append(piece.faces + vertex_count)
        is_textured = piece.face_texture >= 0
        face_textures.append(np.where(is_textured, piece.face_texture + texture_count, -1))
        vertex_count += len(piece.vertices)
        texture_count += len(piece.textures)
    textures = [piece.textures for piece in pieces if len(piece.textures)]
    return Mesh(
        vertices=np.concatenate([piece.vertices for piece in pieces]),
        faces=np.concatenate(faces),
        colours=np.concatenate([piece.colours for piece in pieces]),
        uv=np.concatenate([piece.uv for piece in pieces]),
        face_texture=np.concatenate(face_textures),
        textures=np.concatenate(textures) if textures else pieces[0].textures,
    )


def _units_of(path: Path, stated: str | None) -> str:
    """A STEP file states its unit, and its reader converts. The glTF specification says metres."""
    suffix = path.suffix.lower()
    if suffix in STEP_SUFFIXES or (suffix in GLTF_SUFFIXES and not stated):
        return "m"
    if stated not in METRES_PER_UNIT:
        raise InputError(f"The unit of {path} is unknown. Give --units mm, cm, m or in.")
    return stated


def _without_collapsed_faces(path: Path, surfaces: list[Any]) -> list[Any]:
    """A collapsed face may reach anywhere, and must not count towards the size."""
    for surface in surfaces:
        has_area = area_vectors(surface.vertices[surface.faces]).any(1)
        surface.update_faces(has_area)
        surface.remove_unreferenced_vertices()
    remaining = [surface for surface in surfaces if len(surface.faces)]
    if not remaining:
        raise InputError(f"Mesh {path} holds no triangles with any area. Export it again.")
    return remaining


def _refuse_unlikely_size(path: Path, units: str, diameter: float, extent: Array) -> None:
    """`diameter` and `extent` are the file's own numbers."""
    if _is_likely(diameter, units):
        return
    likeliest = min(
        METRES_PER_UNIT,
        key=lambda unit: abs(np.log(diameter * METRES_PER_UNIT[unit] / _USUAL_DIAMETER_M)),
    )
    remedy = "Rescale it."
    if _is_likely(diameter, likeliest):
        remedy = f"The unit may be {likeliest}: if so, give --units {likeliest}."
    size = describe_size(extent * METRES_PER_UNIT[units])
    raise InputError(f"In {units}, {path} is {size}, outside 2 mm to 10 m. {remedy}")


def _is_likely(diameter: float, units: str) -> bool:
    return _LEAST_DIAMETER_M <= diameter * METRES_PER_UNIT[units] <= _MOST_DIAMETER_M
