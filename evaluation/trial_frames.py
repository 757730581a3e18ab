"""Rendered frames whose truth is known: to fit confidence to, and fresh ones to test on."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.synthesis.impostors import flat_print, is_printed, reprinted
from fs6d_edge.synthesis.scenes import Scene, render_scene
from fs6d_edge.synthesis.subject import FOCALS_PX, Subject
from fs6d_edge.synthesis.world import World

_WIDTH = 640
_HEIGHT = 480
_MOST_INSTANCES = 3
_EMPTY_SHARE = 0.2
_GREY_SHARE = 0.15
_LEAST_VIEWS = 40

# Each kind of hard frame, for each ordinary one.
_HARD_SHARE = 0.2
# Times the far end of the working range. Further off, the detector finds nothing.
_FURTHEST = 2.5
_DEFOCUS_PX = (1.5, 8.0)
_SHAKE_PX = (8, 40)
_NOISE_LEVELS = 2.0
# In diameters: a sheet is wider than its part, and the camera must stay clear of it.
_SHEET_SIDE = 2.0
_LEAST_SHEET_DISTANCE = 3.0

# The self-test's distances are in three bands. An object passes or fails by the nearest.
BANDS = 3
_FITTING_SEED = 1
_TEST_SEED = 2


def random_frame(world: World, rng: np.random.Generator, objects: list[int]) -> Scene:
    """`objects` among clutter, through a random lens."""
    focal = rng.uniform(*FOCALS_PX)
    K = np.array([[focal, 0, (_WIDTH - 1) / 2], [0, focal, (_HEIGHT - 1) / 2], [0, 0, 1]])
    clutter = int(rng.integers(4, 20))
    scene = render_scene(world, rng, K, (_HEIGHT, _WIDTH), objects, clutter, margin=0.1)
    if rng.random() > _GREY_SHARE:
        return scene
    grey = cv2.cvtColor(scene.image, cv2.COLOR_RGB2GRAY)
    return replace(scene, image=cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))


def fitting_world(subjects: list[Subject], frames: int) -> World:
    """With enough views for so many frames."""
    return World(subjects, max(_LEAST_VIEWS, frames // len(subjects)), _FITTING_SEED)


def ordinary_frames(world: World, count: int) -> list[Scene]:
    """Parts within their working range, or none."""
    rng = np.random.default_rng(_FITTING_SEED)
    empty = rng.random(count) < _EMPTY_SHARE
    return [random_frame(world, rng, [] if none else _some_objects(world, rng)) for none in empty]


def hard_frames(world: World, ordinary: int) -> Iterator[Scene]:
    """To go with so many ordinary ones: parts past their range, heavy blur, and impostors."""
    rng = np.random.default_rng([_FITTING_SEED, 1])
    count = round(ordinary * _HARD_SHARE)
    for _ in range(count):
        scene = random_frame(world, rng, _some_objects(world, rng))
        yield replace(scene, image=_blurred(scene.image, rng))

    distant = _small_world([_past_its_range(subject) for subject in world.subjects], count)
    for _ in range(count):
        yield random_frame(distant, rng, _some_objects(distant, rng))

    impostors = [one for subject in world.subjects for one in _impostors(subject, rng)]
    if impostors:
        false = _small_world(impostors, count)
        for _ in range(count):
            yield replace(random_frame(false, rng, _some_objects(false, rng)), instances=[])


def fresh_frames(subjects: list[Subject], instances: int) -> Iterator[Scene]:
    """So many of each object across its range, and as many again in its nearest band.

    They share no view, background or light with the frames that confidence is fitted to.
    """
    rng = np.random.default_rng(_TEST_SEED)
    nearby = [replace(one, distances=tuple(band_edges(one)[:2])) for one in subjects]
    for staged in (subjects, nearby):
        world = World(staged, min(instances, _LEAST_VIEWS), int(rng.integers(1 << 30)))
        waiting = rng.permutation(np.repeat(np.arange(len(subjects)), instances)).tolist()
        while waiting:
            count = 0 if rng.random() < _EMPTY_SHARE / 2 else rng.integers(_MOST_INSTANCES) + 1
            yield random_frame(world, rng, waiting[:count])
            del waiting[:count]


def band_edges(subject: Subject) -> Array:
    """The distances, in diameters, that divide its working range into BANDS."""
    return np.geomspace(*subject.distances, BANDS + 1)


def _some_objects(world: World, rng: np.random.Generator) -> list[int]:
    count = rng.integers(_MOST_INSTANCES) + 1
    return rng.integers(len(world.subjects), size=count).tolist()


def _small_world(subjects: list[Subject], frames: int) -> World:
    return World(subjects, max(4, frames // len(subjects)), _FITTING_SEED)


def _past_its_range(subject: Subject) -> Subject:
    far = subject.distances[1]
    return replace(subject, distances=(far, far * _FURTHEST))


def _impostors(subject: Subject, rng: np.random.Generator) -> list[Subject]:
    if not is_printed(subject.mesh):
        return []
    near, far = (max(distance, _LEAST_SHEET_DISTANCE) for distance in subject.distances)
    sheets = [flat_print(subject.mesh, rng, _SHEET_SIDE) for _ in range(2)]
    return [
        replace(subject, mesh=reprinted(subject.mesh, rng)),
        *(replace(subject, mesh=sheet, distances=(near, far), up=None) for sheet in sheets),
    ]


def _blurred(rgb: Array, rng: np.random.Generator) -> Array:
    """Out of focus or shaken. The sensor's noise comes after the blur."""
    if rng.random() < 0.5:
        soft = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(*_DEFOCUS_PX))
    else:
        angle = rng.uniform(0, np.pi)
        reach = int(rng.integers(*_SHAKE_PX)) // 2
        offset = np.rint(reach * np.array([np.cos(angle), np.sin(angle)])).astype(int)
        streak = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
        cv2.line(streak, (reach - offset).tolist(), (reach + offset).tolist(), (1,))
        soft = cv2.filter2D(rgb, -1, streak / streak.sum())
    noise = rng.standard_normal(rgb.shape, np.float32) * _NOISE_LEVELS
    return cv2.add(soft, noise, dtype=cv2.CV_8U)
