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
_CLUTTER = (4, 20)  # other things in a frame
_MARGIN = 0.1  # as `render_scene` takes it
_GREY_SHARE = 0.15
# Of the frames that confidence is fitted to, and of the self-test's.
_EMPTY_SHARE = 0.2
_EMPTY_TEST_SHARE = 0.1
# Of each subject, in a world of ordinary frames and in one of hard frames.
_LEAST_VIEWS = 40
_LEAST_HARD_VIEWS = 4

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
_SHEETS = 6  # of each printed part

# The self-test's distances are in three bands. An object passes or fails by the nearest.
BANDS = 3
_FITTING_SEED = 1
_HARD_SEED = (_FITTING_SEED, 1)
_TEST_SEED = 2
_WORLD_SEEDS = 1 << 30


def random_frame(world: World, rng: np.random.Generator, objects: list[int]) -> Scene:
    """`objects` among clutter, through a random lens."""
    focal = rng.uniform(*FOCALS_PX)
    K = np.array([[focal, 0, (_WIDTH - 1) / 2], [0, focal, (_HEIGHT - 1) / 2], [0, 0, 1]])
    clutter = int(rng.integers(*_CLUTTER))
    scene = render_scene(world, rng, K, (_HEIGHT, _WIDTH), objects, clutter, margin=_MARGIN)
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
    scenes = []
    for is_empty in rng.random(count) < _EMPTY_SHARE:
        objects = [] if is_empty else _some_objects(world, rng)
        scenes.append(random_frame(world, rng, objects))
    return scenes


def hard_frames(world: World, ordinary: int) -> Iterator[Scene]:
    """To go with so many ordinary ones: parts past their range, heavy blur, and impostors."""
    rng = np.random.default_rng(_HARD_SEED)
    count = round(ordinary * _HARD_SHARE)
    for _ in range(count):
        scene = _occupied_frame(world, rng)
        yield replace(scene, image=_blurred(scene.image, rng))

    distant = _small_world([_past_its_range(subject) for subject in world.subjects], count)
    for _ in range(count):
        yield _occupied_frame(distant, rng)

    impostors = [one for subject in world.subjects for one in _impostors(subject, rng)]
    if impostors:
        fakes = _small_world(impostors, count)
        for _ in range(count):
            yield replace(_occupied_frame(fakes, rng), instances=[])


def fresh_frames(subjects: list[Subject], instances: int) -> Iterator[Scene]:
    """So many of each object across its range, and as many again in its nearest band.

    They share no view, background or light with the frames that confidence is fitted to.
    """
    rng = np.random.default_rng(_TEST_SEED)
    nearby = [_in_nearest_band(subject) for subject in subjects]
    for staged in (subjects, nearby):
        seed = int(rng.integers(_WORLD_SEEDS))
        world = World(staged, min(instances, _LEAST_VIEWS), seed)
        objects = np.repeat(np.arange(len(subjects)), instances)
        waiting = rng.permutation(objects).tolist()
        while waiting:
            count = 0 if rng.random() < _EMPTY_TEST_SHARE else _instance_count(rng)
            yield random_frame(world, rng, waiting[:count])
            del waiting[:count]


def band_edges(subject: Subject) -> Array:
    """The distances, in diameters, that divide its working range into BANDS."""
    return np.geomspace(*subject.distances, BANDS + 1)


def _occupied_frame(world: World, rng: np.random.Generator) -> Scene:
    return random_frame(world, rng, _some_objects(world, rng))


def _some_objects(world: World, rng: np.random.Generator) -> list[int]:
    count = _instance_count(rng)
    return rng.integers(len(world.subjects), size=count).tolist()


def _instance_count(rng: np.random.Generator) -> int:
    return int(rng.integers(_MOST_INSTANCES)) + 1


def _small_world(subjects: list[Subject], frames: int) -> World:
    return World(subjects, max(_LEAST_HARD_VIEWS, frames // len(subjects)), _FITTING_SEED)


def _in_nearest_band(subject: Subject) -> Subject:
    near, far, *_ = band_edges(subject)
    return replace(subject, distances=(near, far))


def _past_its_range(subject: Subject) -> Subject:
    _, far = subject.distances
    return replace(subject, distances=(far, far * _FURTHEST))


def _impostors(subject: Subject, rng: np.random.Generator) -> list[Subject]:
    """What looks like a printed part and is not: its shape in another print, and its picture."""
    if not is_printed(subject.mesh):
        return []
    near, far = (max(distance, _LEAST_SHEET_DISTANCE) for distance in subject.distances)
    sheets = [flat_print(subject.mesh, rng, _SHEET_SIDE) for _ in range(_SHEETS)]
    return [
        replace(subject, mesh=reprinted(subject.mesh, rng)),
        *(replace(subject, mesh=sheet, distances=(near, far), up=None) for sheet in sheets),
    ]


def _blurred(rgb: Array, rng: np.random.Generator) -> Array:
    """Out of focus or shaken. The sensor's noise comes after the blur."""
    if rng.random() < 0.5:
        soft = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(*_DEFOCUS_PX))
    else:
        soft = cv2.filter2D(rgb, -1, _shake_kernel(rng))
    noise = rng.standard_normal(rgb.shape, np.float32) * _NOISE_LEVELS
    return cv2.add(soft, noise, dtype=cv2.CV_8U)


def _shake_kernel(rng: np.random.Generator) -> Array:
    """A straight streak in any direction, which sums to one."""
    angle = rng.uniform(0, np.pi)
    reach = int(rng.integers(*_SHAKE_PX)) // 2
    offset = np.rint(reach * np.array([np.cos(angle), np.sin(angle)])).astype(int)
    side = 2 * reach + 1
    streak = np.zeros((side, side), np.float32)
    cv2.line(streak, (reach - offset).tolist(), (reach + offset).tolist(), color=(1,))
    return streak / streak.sum()
