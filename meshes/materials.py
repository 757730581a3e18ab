"""The colours and textures that a mesh file gives its surfaces."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import trimesh

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.parts import Mesh

# An object spans under 300 rendered pixels, so finer textures would only alias.
_TEXTURE_SIDE = 768
# Of 255. A texture that varies by no more than compression's noise counts as flat.
_FLAT_TEXTURE_RANGE = 6
# glTF gives a material's colour as linear light.
_GAMMA = 2.2


def painted(mesh: Mesh, visual: Any) -> Mesh:
    """A white mesh, given the colours and the texture of its trimesh `visual`."""
    if visual.kind != "texture":
        return replace(mesh, colours=np.ascontiguousarray(visual.vertex_colors[:, :3]))
    colour, image = _colour_and_image(visual.material)
    colours = colour * _vertex_gains(visual, len(mesh.vertices))
    mesh = replace(mesh, colours=np.round(colours).astype(np.uint8))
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


def has_several_colours(mesh: Mesh) -> bool:
    """Whether any two points of the surface differ in colour."""
    if (np.ptp(mesh.textures, axis=(1, 2)) > _FLAT_TEXTURE_RANGE).any():
        return True
    faces = np.arange(len(mesh.faces))
    corners = [mesh.albedo(faces, np.tile(weights, (len(faces), 1))) for weights in np.eye(3)]
    spread = np.ptp(np.concatenate(corners), axis=0).max()
    noise = _FLAT_TEXTURE_RANGE if len(mesh.textures) else 0
    return bool(spread > noise)


def _colour_and_image(material: Any) -> tuple[Array, Any]:
    """A material's colour, up to 255, and the Pillow image that multiplies it, or None."""
    white = np.full(3, 255)
    if isinstance(material, trimesh.visual.material.PBRMaterial):
        factor = white if material.baseColorFactor is None else material.baseColorFactor[:3]
        return (factor / 255) ** (1 / _GAMMA) * 255, material.baseColorTexture
    if material.image is None:
        return material.main_color[:3], None
    return white, material.image


def _vertex_gains(visual: Any, count: int) -> Array:
    """The vertices' own colours, up to 1, by which glTF multiplies a material."""
    own = np.asarray(visual.vertex_attributes.get("color", np.ones((count, 3))))[:, :3]
    if np.issubdtype(own.dtype, np.integer):
        return own / np.iinfo(own.dtype).max
    return own


def _is_placeholder(image: Any) -> bool:
    """trimesh gives a 2x2 grey image to a mesh that has UVs and no material."""
    return bool(max(image.size) <= 2)
