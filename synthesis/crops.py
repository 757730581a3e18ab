"""Crops for the pose networks: one object among clutter, through a jittered virtual camera."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import CROP_SIDE, CropCamera, pixel_centres
from fs6d_edge.core.geometry import roll
from fs6d_edge.synthesis.backdrops import to_light
from fs6d_edge.synthesis.bank import View
from fs6d_edge.synthesis.layers import Layer, lay_over, project_layer
from fs6d_edge.synthesis.sensor import photograph
from fs6d_edge.synthesis.world import FOCALS_PX, World, flat_projection

_SHAPE = (CROP_SIDE, CROP_SIDE)
_LEAST_VISIBLE = 0.25


@dataclass(frozen=True)
class Photo:
    """A real picture of an object, with the view rendered at its labelled pose."""

    index: int
    view: View
    pixels: Array
    projection: Array  # from rays in the view's frame to `pixels`
    on_board: bool = False


@dataclass(frozen=True)
class Crop:
    image: Array
    index: int
    camera: CropCamera
    R: Array  # unit frame to the crop's
    t: Array
    xyz: Array  # multiplied by `whole`
    whole: Array  # the silhouette's coverage
    visible: Array


def rendered_crop(world: World, rng: np.random.Generator, index: int, present: bool = True) -> Crop:
    """With `present` false, a piece of clutter takes the object's place."""
    return staged_crop(world, rng, index, *world.view(rng, index), present)


def staged_crop(
    world: World, rng: np.random.Generator, index: int, view: View, angle: float,
    present: bool = True,
) -> Crop:  # fmt: skip
    camera = _jittered_camera(view, rng, angle)
    canvas = _cluttered(world, rng, index)
    layer = project_layer(view, world.look(rng, index), camera.as_matrix(), _SHAPE)
    if present:
        lay_over(canvas, layer, rng)
    else:
        layer = replace(layer, alpha=layer.alpha * 0, xyz=layer.xyz * 0)
        lay_over(canvas, _neighbour(world, rng, index, (0, 0.2)), rng)
    crop = _occlude(world, rng, canvas, index, view, camera, layer, chance=0.45 + 0.1 * world.mixed)
    resolution = rng.uniform(*FOCALS_PX) / (camera.focal * CROP_SIDE / 2)
    return replace(crop, image=photograph(canvas, rng, float(np.clip(resolution, 0.35, 1.4))))


def photo_crop(world: World, rng: np.random.Generator, photo: Photo) -> Crop:
    # Mostly near the way up that it was filmed, which is how it will be seen.
    angle = rng.uniform(-np.pi, np.pi) * (0.17 if rng.random() < 0.75 else 1)
    camera = _jittered_camera(photo.view, rng, angle)
    layer = project_layer(photo.view, world.look(rng, photo.index), camera.as_matrix(), _SHAPE)
    H = camera.as_matrix() @ np.linalg.inv(photo.projection)
    canvas = to_light(cv2.warpPerspective(photo.pixels, H, _SHAPE))
    if rng.random() < (0.85 if photo.on_board else 0.35):
        # The cut is made outside the silhouette, so that its edge does not give the label away.
        kernel = np.ones(
            rng.integers(3, 9, 2) if photo.on_board else rng.integers(5, 15, 2), np.uint8
        )
        kept = cv2.blur(cv2.dilate(layer.spread(layer.alpha, _SHAPE), kernel), (3, 3))
        canvas = cv2.blendLinear(canvas, _cluttered(world, rng, photo.index), kept, 1 - kept)
    crop = _occlude(world, rng, canvas, photo.index, photo.view, camera, layer, chance=0.3)
    return replace(crop, image=photograph(canvas, rng, strength=0.6))


def _jittered_camera(view: View, rng: np.random.Generator, angle: float) -> CropCamera:
    """Placed as a detector would, or as exactly as a previous pose would."""
    turn = roll(angle)
    aimed = CropCamera.from_silhouette(view.rim @ turn.T)
    error = rng.normal(size=3).clip(-2.5, 2.5) * rng.uniform(0.1, 1)
    moved = aimed.moved(error[:2] * 0.1, np.exp(error[2] * 0.1))
    return CropCamera(moved.R_crop_camera @ turn, moved.focal)


def _cluttered(world: World, rng: np.random.Generator, index: int) -> Array:
    canvas = world.backdrop(rng, _SHAPE, zoom=1.3)
    for _ in range(rng.integers(0, 3)):
        lay_over(canvas, _neighbour(world, rng, index, (0.5, 1.3)), rng)
    return canvas


def _neighbour(
    world: World, rng: np.random.Generator, index: int, away: tuple[float, float]
) -> Layer:
    """Clutter or an object, `away` half-crops from the centre. A twin keeps further off."""
    bearing, size = rng.uniform(0, 2 * np.pi), CROP_SIDE * rng.uniform(0.4, 1.1)
    other = index if rng.random() < 0.3 else world.draw(rng)
    is_object = rng.random() < 0.2 + 0.15 * world.mixed and (other != index or away[0] > 0)
    distance = rng.uniform(0.8, 1.4) if is_object and other == index else rng.uniform(*away)
    centre = (1 + distance * np.array([np.cos(bearing), np.sin(bearing)])) * CROP_SIDE / 2
    if not is_object:
        return world.solid(rng, centre, size, _SHAPE)
    view, angle = world.view(rng, other)
    projection = flat_projection(view, angle, centre, size)
    return project_layer(view, world.look(rng, other), projection, _SHAPE)


def _occlude(
    world: World, rng: np.random.Generator, canvas: Array, index: int, view: View,
    camera: CropCamera, layer: Layer, chance: float,
) -> Crop:  # fmt: skip
    whole = visible = layer.spread(layer.alpha, _SHAPE)
    while rng.random() < chance:
        front = _neighbour(world, rng, index, (0.4, 1.2))
        left = visible * (1 - front.spread(front.alpha, _SHAPE))
        if left.sum() >= _LEAST_VISIBLE * whole.sum():
            lay_over(canvas, front, rng)
            visible = left
        chance *= 0.7
    if rng.random() < 0.06:  # the frame's edge, beyond which a crop is black
        bearing = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.1)
        inside = pixel_centres(CROP_SIDE) @ [np.cos(bearing), np.sin(bearing)] < rng.uniform(
            0.1, 0.95
        )
        canvas *= inside[..., None]
        visible = visible * inside
    Q = camera.R_crop_camera
    xyz = layer.spread(layer.xyz, _SHAPE)
    return Crop(canvas, index, camera, Q @ view.R, Q[:, 2] * view.distance, xyz, whole, visible)
