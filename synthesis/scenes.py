"""Scenes: several objects among clutter, in one pinhole camera."""

from dataclasses import dataclass, replace

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import look_along, roll
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.meshes.bank import Rendering
from fs6d_edge.meshes.rasteriser import ALPHA
from fs6d_edge.synthesis.layers import Layer, lay_over, project_layer
from fs6d_edge.synthesis.sensor import photograph
from fs6d_edge.synthesis.world import World

# Of the objects: those that touch the one before, in the best matched of a few views.
_HEAPED_SHARE = 0.35
_VIEWS_TRIED = 6
# The sizes of backdrops and of clutter are given for a camera of this focal length.
_USUAL_FOCAL_PX = 600
_BACKDROP_ZOOM = 1.5
# The owner of a pixel that shows the backdrop or clutter.
_NO_OBJECT = -1


@dataclass(frozen=True)
class Instance:
    """One object in a scene."""

    index: int  # among the world's subjects
    pose: Rigid  # from the unit frame to the camera's, in diameters
    box: Array  # of the whole silhouette
    visible: float  # share of the silhouette that is in the image and not hidden


@dataclass(frozen=True)
class Scene:
    """An RGB picture, its camera, and the truth about it."""

    image: Array
    K: Array
    instances: list[Instance]


def render_scene(
    world: World,
    rng: np.random.Generator,
    K: Array,
    shape: tuple[int, int],
    objects: list[int],
    clutter: int,
    resolution: float = 1.0,
    margin: float = 0.0,
) -> Scene:
    """`objects` index the world's subjects; their centres keep `margin` from the edges."""
    collage = _Collage(world, rng, K, shape)
    # Most of the clutter is behind.
    nearness = np.concatenate([rng.uniform(0.3, 1, len(objects)), rng.uniform(0, 0.8, clutter)])
    for slot in nearness.argsort():
        if slot < len(objects):
            collage.add_object(objects[slot], margin)
        else:
            collage.add_clutter()
    return Scene(photograph(collage.light, rng, resolution), K, collage.instances())


class _Collage:
    """A scene that is being pasted together, from the back to the front."""

    def __init__(
        self, world: World, rng: np.random.Generator, K: Array, shape: tuple[int, int]
    ) -> None:
        self._world = world
        self._rng = rng
        self._K = K
        self._shape = shape
        self._width_and_height = shape[::-1]
        self._zoom = K[0, 0] / _USUAL_FOCAL_PX
        self._placed: list[Instance] = []
        self._areas_px: list[float] = []  # of each one's whole silhouette
        self._owners = np.full(shape, _NO_OBJECT, np.int8)
        self.light = world.backdrop(rng, shape, _BACKDROP_ZOOM * self._zoom)

    def add_clutter(self) -> None:
        centre = self._rng.random(2) * self._width_and_height
        size_px = self._zoom * np.exp(self._rng.uniform(3.5, 5.4))
        self._paste(self._world.solid(self._rng, centre, size_px, self._shape), _NO_OBJECT)

    def add_object(self, index: int, margin: float) -> None:
        view, angle = self._world.view(self._rng, index)
        centre = self._rng.uniform(margin, 1 - margin, 2) * self._width_and_height
        if self._placed and self._rng.random() < _HEAPED_SHARE:
            view, angle = self._view_as_far_as(self._placed[-1], index)
            centre = self._pixel_beside(self._placed[-1])
        ray = np.linalg.solve(self._K, [*centre, 1])
        turn = look_along(ray).T @ roll(angle)
        look = self._world.look(self._rng, index)
        layer = project_layer(view, look, self._K @ turn, self._shape)
        self._paste(layer, owner=len(self._placed))
        self._placed.append(Instance(index, view.pose.turned(turn), layer.box, visible=1.0))
        self._areas_px.append(self._silhouette_area_px(view, turn))

    def instances(self) -> list[Instance]:
        """The objects so far, each with the share of it that shows."""
        instances = []
        for owner, instance in enumerate(self._placed):
            shown_px = np.count_nonzero(self._owners == owner)
            instances.append(replace(instance, visible=min(1.0, shown_px / self._areas_px[owner])))
        return instances

    def _paste(self, layer: Layer, owner: int) -> None:
        lay_over(self.light, layer, self._rng)
        self._owners[layer.window][layer.alpha > 0.5] = owner

    def _view_as_far_as(self, other: Instance, index: int) -> tuple[Rendering, float]:
        """A view of an object from about the distance of `other`, and its roll."""
        options = [self._world.view(self._rng, index) for _ in range(_VIEWS_TRIED)]
        distances = np.array([view.pose.distance for view, _ in options])
        return options[np.abs(distances - other.pose.distance).argmin()]

    def _pixel_beside(self, other: Instance) -> Array:
        """A centre at which an object of the same size touches `other`."""
        low, high = other.box.reshape(2, 2)
        bearing = self._rng.uniform(0, 2 * np.pi)
        away = (high - low) * self._rng.uniform(0.55, 1) * [np.cos(bearing), np.sin(bearing)]
        return np.clip((low + high) / 2 + away, 0, self._width_and_height)

    def _silhouette_area_px(self, view: Rendering, turn: Array) -> float:
        """Off the optical axis, a pinhole enlarges areas by the cube of the secant."""
        magnification = self._K[0, 0] / view.K[0, 0]
        area_on_axis = np.count_nonzero(view.gbuffer[..., ALPHA]) * magnification**2
        cos_off_axis = turn[2, 2]
        return max(area_on_axis / cos_off_axis**3, 1.0)
