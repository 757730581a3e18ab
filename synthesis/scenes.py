"""Scenes: several objects among clutter, in one pinhole camera."""

from dataclasses import dataclass, replace

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import look_along, roll
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.meshes.bank import Rendering
from fs6d_edge.synthesis.layers import lay_over, project_layer
from fs6d_edge.synthesis.sensor import photograph
from fs6d_edge.synthesis.world import World

_HEAPED_SHARE = 0.35


@dataclass(frozen=True)
class Instance:
    index: int
    pose: Rigid  # from the unit frame to the camera's, in diameters
    box: Array  # of the whole silhouette
    visible: float  # share of the silhouette that is in the image and not hidden


@dataclass(frozen=True)
class Scene:
    image: Array
    K: Array
    instances: list[Instance]


def _beside(
    other: Instance, world: World, rng: np.random.Generator, index: int, shape: tuple[int, int]
) -> tuple[Rendering, float, Array]:
    """A view from about as far, its roll, and a pixel at which the object touches `other`."""
    distance, options = other.pose.distance, [world.view(rng, index) for _ in range(6)]
    view, angle = min(options, key=lambda option: abs(option[0].distance - distance))
    (low, high), bearing = other.box.reshape(2, 2), rng.uniform(0, 2 * np.pi)
    away = (high - low) * rng.uniform(0.55, 1) * [np.cos(bearing), np.sin(bearing)]
    return view, angle, np.clip((low + high) / 2 + away, 0, shape[::-1])


def render_scene(
    world: World, rng: np.random.Generator, K: Array, shape: tuple[int, int], objects: list[int],
    clutter: int, resolution: float = 1.0, margin: float = 0.0,
) -> Scene:  # fmt: skip
    """`objects` index the world's subjects; their centres keep `margin` from the edges."""
    scale = K[0, 0] / 600
    canvas = world.backdrop(rng, shape, zoom=1.5 * scale)
    owner = np.full(shape, -1, np.int8)
    placed: list[tuple[Instance, float]] = []
    # Most of the clutter is behind.
    depths = np.concatenate([rng.uniform(0.3, 1, len(objects)), rng.uniform(0, 0.8, clutter)])
    for slot in depths.argsort():
        if slot >= len(objects):
            centre, size = rng.random(2) * shape[::-1], scale * np.exp(rng.uniform(3.5, 5.4))
            layer, label = world.solid(rng, centre, size, shape), -1
        else:
            index, label = objects[slot], len(placed)
            view, angle = world.view(rng, index)
            centre = rng.uniform(margin, 1 - margin, 2) * shape[::-1]
            if placed and rng.random() < _HEAPED_SHARE:
                view, angle, centre = _beside(placed[-1][0], world, rng, index, shape)
            turn = look_along(np.linalg.solve(K, [*centre, 1])).T @ roll(angle)
            layer = project_layer(view, world.look(rng, index), K @ turn, shape)
            area = np.count_nonzero(view.gbuffer[..., -1]) * (K[0, 0] / view.K[0, 0]) ** 2
            pose = Rigid.from_parts(turn @ view.R, turn[:, 2] * view.distance)
            instance = Instance(index, pose, layer.box, 1.0)
            placed.append((instance, max(area / turn[2, 2] ** 3, 1.0)))
        lay_over(canvas, layer, rng)
        owner[layer.window][layer.alpha > 0.5] = label
    instances = [
        replace(instance, visible=min(1.0, np.count_nonzero(owner == label) / area))
        for label, (instance, area) in enumerate(placed)
    ]
    return Scene(photograph(canvas, rng, resolution), K, instances)
