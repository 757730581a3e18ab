"""Training samples on one sheet, to check by eye."""

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import CROP_SIDE
from fs6d_edge.core.images import tile
from fs6d_edge.synthesis.crops import rendered_crop
from fs6d_edge.synthesis.scenes import render_scene
from fs6d_edge.synthesis.world import World

_COLUMNS = 10


def contact_sheet(world: World) -> Array:
    """Four rows of crops, the visible xyz labels of the last of them, then detector scenes."""
    rng, count, side = np.random.default_rng(0), len(world.subjects), 2 * CROP_SIDE
    crops = [rendered_crop(world, rng, n % count) for n in range(4 * _COLUMNS)]
    labels = [
        ((c.xyz + 0.5) * c.visible[..., None] * 255).clip(0, 255).astype(np.uint8)
        for c in crops[-_COLUMNS:]
    ]
    K = np.array([[300, 0, side / 2], [0, 300, side / 2], [0, 0, 1]])
    scenes = [
        render_scene(world, rng, K, (side, side), rng.integers(count, size=2).tolist(), 8, 2, 0.1)
        for _ in range(_COLUMNS // 2)
    ]
    for scene in scenes:
        for instance in scene.instances:
            x0, y0, x1, y1 = instance.box.round().astype(int).tolist()
            cv2.rectangle(scene.image, (x0, y0), (x1, y1), (0, 255, 0))
    return np.vstack(
        [
            tile([c.image for c in crops] + labels, _COLUMNS),
            tile([s.image for s in scenes], _COLUMNS // 2),
        ]
    )
