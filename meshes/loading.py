"""Mesh files to parts."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import trimesh
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.geometry import area_vectors, sphere_directions
from fs6d_edge.core.names import printable_name
from fs6d_edge.core.parts import Mesh, Part, describe_size
from fs6d_edge.meshes.mesh_files import STEP_SUFFIXES, read_surfaces
from fs6d_edge.meshes.simplify import simplified

METRES_PER_UNIT = {"mm": 0.001, "cm": 0.01, "m": 1.0, "in": 0.0254}
DIAMETERS_M = (0.002, 10.0)
# An object spans under 300 rendered pixels, so finer textures would only alias.
_FLAT_TEXTURE_RANGE = 6
_TEXTURE_SIDE = 768


def load_part(path: Path, units: str | None) -> tuple[Part, Mesh]:
    surfaces = read_surfaces(path)
    # A STEP file states its unit, and its reader converts. The glTF specification says metres.
    if path.suffix.lower() in STEP_SUFFIXES or (
        not units and path.suffix.lower() in (".glb", ".gltf")
    ):
        units = "m"
    if units not in METRES_PER_UNIT:
        raise InputError(f"The unit of {path} is unknown. Give --units mm, cm, m or in.")
    for surface in surfaces:
        # A collapsed face may reach anywhere, and must not count towards the size.
        surface.update_faces(area_vectors(surface.vertices[surface.faces]).any(1))
        surface.remove_unreferenced_vertices()
    surfaces = [surface for surface in surfaces if len(surface.faces)]
    if not surfaces:
        raise InputError(f"Mesh {path} holds no triangles with any area. Export it again.")
    used = np.concatenate([surface.vertices for surface in surfaces])
    low, high = used.min(0), used.max(0)
    centre, scale = (low + high) / 2, METRES_PER_UNIT[units]
    diameter = _diameter(used - centre)
    if not DIAMETERS_M[0] <= diameter * scale <= DIAMETERS_M[1]:
        likely = min(
            METRES_PER_UNIT, key=lambda u: abs(np.log(diameter * METRES_PER_UNIT[u] / 0.1))
        )
        fits = DIAMETERS_M[0] <= diameter * METRES_PER_UNIT[likely] <= DIAMETERS_M[1]
        raise InputError(
            f"In {units}, {path} is {describe_size((high - low) * scale)}, outside 2 mm to 10 m. "
            + (
                f"The unit may be {likely}: if so, give --units {likely}."
                if fits
                else "Rescale it."
            )
        )
    pieces = [_paint(Mesh.plain((s.vertices - centre) / diameter, s.faces), s) for s in surfaces]
    mesh = simplified(join_meshes(pieces))
    # One flat colour is a CAD program's display colour, not the part's.
    coloured = _has_several_colours(mesh)
    if not coloured:
        mesh = mesh.without_colours()
    name = printable_name(path.stem)
    return Part(name, diameter * scale, centre * scale, (high - low) * scale, coloured), mesh


def _has_several_colours(mesh: Mesh) -> bool:
    """A texture counts as flat if it varies by no more than compression's noise."""
    if (np.ptp(mesh.textures, axis=(1, 2)) > _FLAT_TEXTURE_RANGE).any():
        return True
    faces = np.arange(len(mesh.faces))
    corners = [mesh.albedo(faces, np.tile(corner, (len(faces), 1))) for corner in np.eye(3)]
    spread = np.ptp(np.concatenate(corners), axis=0).max()
    return bool(spread > (_FLAT_TEXTURE_RANGE if len(mesh.textures) else 0))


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


def _diameter(points: Array) -> float:
    if len(points) < 4 or not np.ptp(points, axis=0).any():
        return float(cdist(points[:3], points[:3]).max())
    if len(points) > 100_000:  # one point a cell, which is within 0.3% of the diameter
        cells = ((points - points.min(0)) / np.ptp(points, axis=0).max() * 600).astype(np.int64)
        points = points[np.unique(cells @ 601 ** np.arange(3), return_index=True)[1]]
    hull = points
    if len(points) < 100_000:
        hull = points[ConvexHull(points, qhull_options="QJ").vertices]
    if len(hull) > 4000:
        narrow = hull.astype(np.float32)
        hull = hull[
            [int((narrow @ d).argmax()) for d in sphere_directions(2000).astype(np.float32)]
        ]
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
    # glTF multiplies a material by the vertices' own colours.
    own = np.asarray(visual.vertex_attributes.get("color", np.ones((len(mesh.uv), 3))))[:, :3]
    own = own / (np.iinfo(own.dtype).max if own.dtype.kind in "iu" else 1)
    mesh = replace(mesh, colours=np.round(colour * own).astype(np.uint8))
    if image is None or visual.uv is None or _is_placeholder(image):
        return mesh
    size = (_TEXTURE_SIDE, _TEXTURE_SIDE)
    texture = cv2.resize(np.asarray(image.convert("RGB")), size, interpolation=cv2.INTER_AREA)
    return replace(
        mesh,
        uv=np.nan_to_num(np.asarray(visual.uv, np.float32)[:, :2], posinf=0, neginf=0),
        face_texture=np.zeros(len(mesh.faces), np.int16),
        textures=texture[None],
    )


def _is_placeholder(image: Any) -> bool:
    """trimesh gives a 2x2 grey image to a mesh that has UVs and no material."""
    return bool(max(image.size) <= 2)
