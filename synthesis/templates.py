"""Templates: the plainly lit views that codebooks are made of."""

from collections.abc import Iterator

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import CROP_SIDE, CropCamera
from fs6d_edge.core.geometry import sphere_views
from fs6d_edge.core.parts import Mesh
from fs6d_edge.synthesis.bank import silhouette_rim
from fs6d_edge.synthesis.rasteriser import ALPHA, NORMAL, Rasteriser

TEMPLATE_DISTANCE = 5.0  # in diameters: the paper's k


def render_templates(mesh: Mesh, count: int, batch: int = 16) -> Iterator[tuple[Array, Array]]:
    """Batches of crops from all round, and the rotation from the unit frame to each crop's."""
    rasteriser, views = Rasteriser(mesh), sphere_views(count)
    # A headlight, by the two stored components of the normal.
    squared = (np.arange(256, dtype=np.float32) / 127.5 - 1) ** 2
    headlight = 0.45 + 0.5 * np.sqrt(np.maximum(1 - squared[:, None] - squared, 0))
    for start in range(0, count, batch):
        rendered = [_render(rasteriser, R) for R in views[start : start + batch]]
        gbuffers, rotations = (np.stack(column) for column in zip(*rendered, strict=True))
        alpha = gbuffers[..., ALPHA] / np.float32(255)
        light = headlight[gbuffers[..., NORMAL], gbuffers[..., NORMAL + 1]] * alpha
        # Dark grey keeps the edges of black and of white parts.
        images = gbuffers[..., :3] * light[..., None] + (50 * (1 - alpha))[..., None]
        yield images.astype(np.uint8), rotations


def _render(rasteriser: Rasteriser, R: Array) -> tuple[Array, Array]:
    camera = CropCamera.from_silhouette(silhouette_rim(rasteriser, R, TEMPLATE_DISTANCE))
    t = np.array([0, 0, TEMPLATE_DISTANCE])
    return rasteriser.gbuffer(R, t, camera.as_matrix(), CROP_SIDE), camera.R_crop_camera @ R
