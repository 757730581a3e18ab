"""Templates: the plainly lit views that codebooks are made of."""

from collections.abc import Iterator

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import CROP_SIDE, TEMPLATE_GREY, CropCamera
from fs6d_edge.core.geometry import sphere_views
from fs6d_edge.core.parts import Mesh
from fs6d_edge.meshes.bank import centred_pose, silhouette_rim
from fs6d_edge.meshes.rasteriser import ALPHA, NORMAL, RGB, Rasteriser

TEMPLATE_DISTANCE = 5.0  # in diameters: the paper's k

_AMBIENT_LIGHT = 0.45
_HEADLIGHT = 0.5


def _light_by_normal() -> Array:
    """(256, 256): the light on a surface, by the two stored components of its normal."""
    squared = (np.arange(256, dtype=np.float32) / 127.5 - 1) ** 2
    facing = np.sqrt(np.maximum(1 - squared[:, None] - squared, 0))
    return _AMBIENT_LIGHT + _HEADLIGHT * facing


_LIGHT_BY_NORMAL = _light_by_normal()


def render_templates(
    mesh: Mesh, count: int, batch: int = 16, distance: float = TEMPLATE_DISTANCE
) -> Iterator[tuple[Array, Array]]:
    """Batches of crops from all round, and the rotation from the unit frame to each crop's."""
    rasteriser = Rasteriser(mesh)
    views = sphere_views(count)
    for start in range(0, count, batch):
        rotations = views[start : start + batch]
        rendered = [_render(rasteriser, rotation, distance) for rotation in rotations]
        images = np.stack([image for image, _ in rendered])
        turns = np.stack([camera.R_crop_camera for _, camera in rendered])
        yield images, turns @ rotations


def render_template(mesh: Mesh, rotation: Array) -> Array:
    """One template, of the mesh turned by `rotation`."""
    image, _ = _render(Rasteriser(mesh), rotation, TEMPLATE_DISTANCE)
    return image


def shade_plainly(gbuffer: Array) -> Array:
    """An RGB picture, lit from the camera, on the templates' grey."""
    alpha = gbuffer[..., ALPHA] / np.float32(255)
    light = _LIGHT_BY_NORMAL[gbuffer[..., NORMAL], gbuffer[..., NORMAL + 1]]
    lit = (gbuffer[..., RGB] * light[..., None]).astype(np.uint8)
    return cv2.blendLinear(lit, np.full_like(lit, TEMPLATE_GREY), alpha, 1 - alpha)


def _render(rasteriser: Rasteriser, rotation: Array, distance: float) -> tuple[Array, CropCamera]:
    camera = CropCamera.from_silhouette(silhouette_rim(rasteriser, rotation, distance))
    gbuffer = rasteriser.gbuffer(centred_pose(rotation, distance), camera.as_matrix(), CROP_SIDE)
    return shade_plainly(gbuffer), camera
