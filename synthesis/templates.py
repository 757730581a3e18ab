"""Templates: the plainly lit views that codebooks are made of."""

from collections.abc import Iterator

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import CROP_SIDE, TEMPLATE_GREY, CropCamera
from fs6d_edge.core.geometry import sphere_views
from fs6d_edge.core.parts import Mesh
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.meshes.bank import silhouette_rim
from fs6d_edge.meshes.rasteriser import ALPHA, NORMAL, Rasteriser

TEMPLATE_DISTANCE = 5.0  # in diameters: the paper's k

# A headlight, by the two stored components of the normal.
_SQUARED = (np.arange(256, dtype=np.float32) / 127.5 - 1) ** 2
_HEADLIGHT = 0.45 + 0.5 * np.sqrt(np.maximum(1 - _SQUARED[:, None] - _SQUARED, 0))


def render_templates(
    mesh: Mesh, count: int, batch: int = 16, distance: float = TEMPLATE_DISTANCE
) -> Iterator[tuple[Array, Array]]:
    """Batches of crops from all round, and the rotation from the unit frame to each crop's."""
    rasteriser, views = Rasteriser(mesh), sphere_views(count)
    for start in range(0, count, batch):
        rendered = [_render(rasteriser, R, distance) for R in views[start : start + batch]]
        images = np.stack([shade_plainly(gbuffer) for gbuffer, _ in rendered])
        turns = np.stack([camera.R_crop_camera for _, camera in rendered])
        yield images, turns @ views[start : start + batch]


def render_template(mesh: Mesh, R: Array) -> Array:
    """One template, of the view `R`."""
    return shade_plainly(_render(Rasteriser(mesh), R, TEMPLATE_DISTANCE)[0])


def _render(rasteriser: Rasteriser, R: Array, distance: float) -> tuple[Array, CropCamera]:
    camera = CropCamera.from_silhouette(silhouette_rim(rasteriser, R, distance))
    return rasteriser.gbuffer(
        Rigid.from_parts(R, np.array([0, 0, distance])), camera.as_matrix(), CROP_SIDE
    ), camera


def shade_plainly(gbuffer: Array) -> Array:
    alpha = gbuffer[..., ALPHA] / np.float32(255)
    light = _HEADLIGHT[gbuffer[..., NORMAL], gbuffer[..., NORMAL + 1]]
    lit = (gbuffer[..., :3] * light[..., None]).astype(np.uint8)
    return cv2.blendLinear(lit, np.full_like(lit, TEMPLATE_GREY), alpha, 1 - alpha)
