"""Templates: the plainly lit views that codebooks are made of."""

from collections.abc import Iterator

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import CROP_SIDE, TEMPLATE_GREY, CropCamera
from fs6d_edge.core.geometry import sphere_views
from fs6d_edge.core.parts import Mesh
from fs6d_edge.synthesis.bank import silhouette_rim
from fs6d_edge.synthesis.crops import Crop
from fs6d_edge.synthesis.rasteriser import ALPHA, NORMAL, XYZ, XYZ_SCALE, Rasteriser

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


def template_crop(rasteriser: Rasteriser, index: int, R: Array) -> Crop:
    """A template with its labels, for training."""
    gbuffer, camera = _render(rasteriser, R, TEMPLATE_DISTANCE)
    alpha, Q = gbuffer[..., ALPHA] / np.float32(255), camera.R_crop_camera
    xyz = (gbuffer[..., XYZ : XYZ + 3] / np.float32(XYZ_SCALE) - 0.5) * alpha[..., None]
    t = Q[:, 2] * TEMPLATE_DISTANCE
    return Crop(shade_plainly(gbuffer), index, camera, Q @ R, t, xyz, alpha, alpha)


def _render(rasteriser: Rasteriser, R: Array, distance: float) -> tuple[Array, CropCamera]:
    camera = CropCamera.from_silhouette(silhouette_rim(rasteriser, R, distance))
    return rasteriser.gbuffer(R, np.array([0, 0, distance]), camera.as_matrix(), CROP_SIDE), camera


def shade_plainly(gbuffer: Array) -> Array:
    alpha = gbuffer[..., ALPHA] / np.float32(255)
    light = _HEADLIGHT[gbuffer[..., NORMAL], gbuffer[..., NORMAL + 1]]
    lit = (gbuffer[..., :3] * light[..., None]).astype(np.uint8)
    return cv2.blendLinear(lit, np.full_like(lit, TEMPLATE_GREY), alpha, 1 - alpha)
