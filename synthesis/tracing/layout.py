"""Random scenes, one thread each. The first body is what the camera is aimed at."""

import warp as wp

from fs6d_edge.synthesis.tracing.chance import (
    any_direction,
    gaussian,
    happens,
    log_uniform,
    mostly_small,
    pick,
    uniform,
)
from fs6d_edge.synthesis.tracing.finishes import Finish, draw_finish
from fs6d_edge.synthesis.tracing.library import HULL_POINTS, Library, box_of
from fs6d_edge.synthesis.tracing.maths import about_z, box_size, look_along, pinhole, ray_to_middle
from fs6d_edge.synthesis.tracing.placing import approach, hull_point, on_floor
from fs6d_edge.synthesis.tracing.rays import Body, hit_body, miss, pixel_ray
from fs6d_edge.synthesis.tracing.stages import UP, Stage, draw_stage

# A tile is this many times as wide as the box of its part, which leaves room to crop it anew.
TILE_PADDING = 1.5
# A part with an up direction stands this often, before a camera that is level to about this angle.
_STANDING_SHARE = 0.85
_TILT_RAD = 0.3
# Scenes that are mostly copies of one part, lying on each other.
_HEAP_SHARE = 0.15
_COPY_SHARE_OF_HEAP = 0.8
# Of the other bodies, where the part stands.
_STANDING_SHARE_OF_OTHERS = 0.9
# Tiles whose part is off the floor, of those where it does not stand.
_LIFTED_SHARE = 0.25
# One draw from 0 to 1 chooses a body's place by its neighbour. Between these, it is on any side.
_ON_TOP_BELOW = 0.08
_ON_TOP_IN_HEAP_BELOW = 0.45
_IN_FRONT_ABOVE = 0.65
_HELD_BEFORE_ABOVE = 0.9
# About that of a part, in its diameters.
_NEIGHBOUR_RADIUS = 0.4
# Of a panorama's bodies: those that are put by an earlier one.
_BESIDE_SHARE = 0.35
_BESIDE_SHARE_OF_HEAP = 0.75
# Tiles that have clutter in place of their part.
_ABSENT_SHARE = 0.05
# Tiles of a printed part that have one of its impostors instead.
_IMPOSTOR_SHARE = 0.1
# Panoramas of a printed part that have one of its impostors among their bodies.
_IMPOSTOR_SHARE_OF_PANORAMAS = 0.3
# A neighbour that leaves less of a tile's part in view is taken away again.
_LEAST_VISIBLE = 0.25


@wp.struct
class Scenes:
    """The first axis of each array is the scene, and the second a body's slot."""

    stages: wp.array[Stage]
    bodies: wp.array2d[Body]
    finishes: wp.array2d[Finish]


@wp.struct
class Sighting:
    """A part's pose in a picture's camera, in its own diameters."""

    part: int
    rotation: wp.mat33
    translation: wp.vec3
    visible: float  # the share of its silhouette in view; zero if it is not there


@wp.struct
class Tile:
    """A picture of one part, from a camera that is aimed at it."""

    sighting: Sighting
    focal_px: float
    standing: bool


@wp.struct
class _Theme:
    """What the bodies of one scene have in common."""

    part: int
    standing: bool
    heaped: bool
    part_share: float  # of the bodies; the rest are clutter
    distance: float
    to_eye: wp.vec3
    camera: wp.mat33  # from the world to the camera's frame


@wp.func
def _draw_part(state: wp.ref[wp.uint32], library: Library) -> int:
    return library.draws[pick(state, library.draws.shape[0])]


@wp.func
def _draw_clutter(state: wp.ref[wp.uint32], library: Library) -> int:
    return library.parts + pick(state, library.clutter)


@wp.func
def _draw_theme(state: wp.ref[wp.uint32], library: Library) -> _Theme:
    theme = _Theme()
    theme.part = _draw_part(state, library)
    own = library.shapes[theme.part]
    theme.standing = wp.length(own.up) > 0.0 and happens(state, _STANDING_SHARE)
    theme.heaped = happens(state, _HEAP_SHARE)
    # In a bundle of one part, every other part would be a copy.
    theme.part_share = uniform(state, 0.0, wp.min(0.8, 0.25 * float(library.parts)))
    theme.distance = log_uniform(state, own.near, own.far)
    height = uniform(state, 0.05, 0.999)
    theme.to_eye = wp.vec3(0.0, -wp.sqrt(1.0 - height * height), height)
    roll = uniform(state, -wp.pi, wp.pi)
    if theme.standing:
        roll = gaussian(state) * _TILT_RAD
    right = wp.vec3(1.0, 0.0, 0.0)
    level = wp.matrix_from_rows(right, wp.cross(right, theme.to_eye), -theme.to_eye)
    theme.camera = about_z(roll) * level
    return theme


@wp.func
def _draw_body(state: wp.ref[wp.uint32], library: Library, theme: _Theme) -> Body:
    shape = _draw_clutter(state, library)
    scale = log_uniform(state, 0.4, 2.0)
    if theme.heaped and happens(state, _COPY_SHARE_OF_HEAP):
        shape = theme.part
    elif happens(state, theme.part_share):
        shape = _draw_part(state, library)
    if shape < library.parts:
        scale = library.shapes[shape].diameter_m / library.shapes[theme.part].diameter_m
    standing = theme.standing and happens(state, _STANDING_SHARE_OF_OTHERS)
    return on_floor(state, library, shape, scale, standing)


@wp.func
def _beside(
    state: wp.ref[wp.uint32],
    library: Library,
    theme: _Theme,
    bodies: wp.array[Body],
    count: int,
    body: Body,
    other: wp.vec3,
) -> wp.vec3:
    """A centre for `body` next to the one at `other`: on it, held before it, or on the floor."""
    bearing = uniform(state, 0.0, wp.tau)
    side = wp.vec3(wp.cos(bearing), wp.sin(bearing), 0.0)
    aimed = body
    aimed.centre = wp.vec3(other[0], other[1], body.centre[2])
    apart = _NEIGHBOUR_RADIUS + body.radius
    kind = uniform(state, 0.0, 1.0)
    if kind < wp.where(theme.heaped and not theme.standing, _ON_TOP_IN_HEAP_BELOW, _ON_TOP_BELOW):
        aimed.centre = aimed.centre + side * (uniform(state, 0.4, 1.0) * apart)
        return approach(library, bodies, count, aimed, UP)
    if kind > _HELD_BEFORE_ABOVE:
        aside = wp.normalize(wp.cross(theme.to_eye, any_direction(state)))
        held = other + aside * (uniform(state, 0.3, 0.9) * apart)
        above_floor = wp.max(held[2], body.centre[2])
        aimed.centre = wp.vec3(held[0], held[1], above_floor)
        return approach(library, bodies, count, aimed, theme.to_eye)
    if kind > _IN_FRONT_ABOVE:
        side = wp.normalize(side - wp.vec3(0.0, 1.2, 0.0))  # between it and the camera
    gap = mostly_small(state, wp.where(theme.heaped, 0.2, 1.0))
    return approach(library, bodies, count, aimed, side) + side * gap


@wp.func
def _is_clear_of(body: Body, eye: wp.vec3) -> bool:
    return wp.length(body.centre - eye) > 1.0 + 1.5 * body.radius


@wp.func
def _share_in_view(library: Library, bodies: wp.array[Body], count: int, eye: wp.vec3) -> float:
    """Roughly how much of the first body the others leave in view."""
    first = bodies[0]
    seen = wp.float32(0.0)
    for index in range(HULL_POINTS):
        point = wp.lerp(first.centre, hull_point(library, first, index), 0.6)
        ray = wp.normalize(point - eye)
        hit = miss(wp.length(point - eye) - 0.1)
        for slot in range(1, count):
            hit = hit_body(bodies[slot], slot, eye, ray, hit)
        if hit.slot < 0:
            seen += 1.0
    return seen / float(HULL_POINTS)


@wp.func
def _paint(
    state: wp.ref[wp.uint32], library: Library, theme: _Theme, scenes: Scenes, scene: int
) -> None:
    """Copies of the part in a heap share one finish."""
    shared = draw_finish(state, library, theme.part)
    for slot in range(scenes.stages[scene].bodies):
        shape = scenes.bodies[scene, slot].shape
        scenes.finishes[scene, slot] = draw_finish(state, library, shape)
        if theme.heaped and shape == theme.part:
            scenes.finishes[scene, slot] = shared


@wp.func
def _sighting(body: Body, camera: wp.mat33, eye: wp.vec3) -> Sighting:
    translation = camera * (body.centre - eye) / body.scale
    return Sighting(body.shape, camera * body.rotation, translation, 1.0)


@wp.func
def _draw_impostor(state: wp.ref[wp.uint32], library: Library, theme: _Theme) -> Body:
    """It stands if it can, so that a sheet shows its print and not the print's mirror image."""
    own = library.shapes[theme.part]
    shape = own.first_impostor + pick(state, own.impostors)
    return on_floor(state, library, shape, 1.0, True)


@wp.func
def _draw_first_body(state: wp.ref[wp.uint32], library: Library, theme: _Theme) -> Body:
    """A tile's part or, now and then, clutter or an impostor in its place."""
    shape = theme.part
    if happens(state, _ABSENT_SHARE):
        shape = _draw_clutter(state, library)
    if library.shapes[theme.part].impostors > 0 and happens(state, _IMPOSTOR_SHARE):
        return _draw_impostor(state, library, theme)
    first = on_floor(state, library, shape, 1.0, theme.standing)
    if not theme.standing and happens(state, _LIFTED_SHARE):
        first.centre = first.centre + UP * uniform(state, 0.0, 0.8)
    return first


@wp.func
def _add_neighbours(
    state: wp.ref[wp.uint32], library: Library, theme: _Theme, bodies: wp.array[Body], eye: wp.vec3
) -> int:
    """Put bodies around the first, and return how many there are in all."""
    centre = bodies[0].centre
    count = wp.int32(1)
    for _attempt in range(pick(state, bodies.shape[0])):
        body = _draw_body(state, library, theme)
        body.centre = _beside(state, library, theme, bodies, count, body, centre)
        bodies[count] = body
        leaves_enough = _share_in_view(library, bodies, count + 1, eye) > _LEAST_VISIBLE
        if leaves_enough and _is_clear_of(body, eye):
            count += 1
    return count


@wp.kernel
def lay_out_tiles(
    library: Library, seed: int, side: int, scenes: Scenes, tiles: wp.array[Tile]
) -> None:
    """One part that fills the picture, with neighbours that may hide some of it."""
    scene = wp.tid()
    state = wp.rand_init(seed, scene)
    theme = _draw_theme(state, library)
    bodies = scenes.bodies[scene]
    first = _draw_first_body(state, library, theme)
    bodies[0] = first
    eye = first.centre + theme.to_eye * theme.distance
    count = _add_neighbours(state, library, theme, bodies, eye)

    ahead = _sighting(first, theme.camera, eye)
    box = box_of(library, first.shape, ahead.rotation, ahead.translation)
    camera = look_along(ray_to_middle(box)) * theme.camera
    focal_px = float(side) / (TILE_PADDING * wp.max(box_size(box)))
    sighting = _sighting(first, camera, eye)
    sighting.part = theme.part
    sighting.visible = wp.where(first.shape == theme.part, 1.0, 0.0)
    tiles[scene] = Tile(sighting, focal_px, theme.standing)

    stage = draw_stage(state, library, theme.to_eye, theme.distance, focal_px)
    stage.bodies = count
    stage.eye = eye
    stage.pixel_to_world = wp.transpose(camera) * wp.inverse(pinhole(focal_px, side))
    scenes.stages[scene] = stage
    _paint(state, library, theme, scenes, scene)


@wp.func
def _anywhere(
    state: wp.ref[wp.uint32], stage: Stage, theme: _Theme, side: int, body: Body
) -> wp.vec3:
    """A centre for `body` at a random pixel: on the floor, if that is not far out of range."""
    x = uniform(state, 0.0, 1.0) * float(side)
    y = uniform(state, 0.0, 1.0) * float(side)
    ray = pixel_ray(stage, x, y)
    to_floor = (body.centre[2] - stage.eye[2]) / wp.min(ray[2], -0.01)
    return stage.eye + ray * wp.min(to_floor, theme.distance * uniform(state, 1.1, 1.5))


@wp.func
def _touches_any(bodies: wp.array[Body], count: int, body: Body) -> bool:
    for slot in range(count):
        if wp.length(bodies[slot].centre - body.centre) < bodies[slot].radius + body.radius:
            return True
    return False


@wp.kernel
def lay_out_panoramas(
    library: Library,
    seed: int,
    side: int,
    focal_px: float,
    scenes: Scenes,
    sightings: wp.array2d[Sighting],
) -> None:
    """Many parts and pieces of clutter, at the size at which the detector sees them."""
    scene = wp.tid()
    state = wp.rand_init(seed, scene)
    theme = _draw_theme(state, library)
    theme.part_share = wp.clamp(uniform(state, -0.05, 1.1), 0.0, 0.75)
    bodies = scenes.bodies[scene]
    stage = draw_stage(state, library, theme.to_eye, theme.distance, focal_px)
    width = theme.distance * float(side) / focal_px
    stage.floor_radius = stage.floor_radius * wp.max(1.0, 0.3 * width)
    stage.eye = UP * 0.3 + theme.to_eye * theme.distance
    stage.pixel_to_world = wp.transpose(theme.camera) * wp.inverse(pinhole(focal_px, side))

    count = wp.int32(0)
    room = wp.min(float(bodies.shape[0]), 6.0 + 1.5 * width * width)
    wanted = int(uniform(state, 0.4, 1.0) * room)
    is_printed = library.shapes[theme.part].impostors > 0
    has_impostor = is_printed and happens(state, _IMPOSTOR_SHARE_OF_PANORAMAS)
    for _attempt in range(wanted):
        body = _draw_body(state, library, theme)
        if count == 0 and has_impostor:
            body = _draw_impostor(state, library, theme)
        if count > 0 and happens(
            state, wp.where(theme.heaped, _BESIDE_SHARE_OF_HEAP, _BESIDE_SHARE)
        ):
            other = bodies[pick(state, count)].centre
            body.centre = _beside(state, library, theme, bodies, count, body, other)
        else:
            body.centre = _anywhere(state, stage, theme, side, body)
            away = wp.normalize(wp.vec3(gaussian(state), gaussian(state), 0.0))
            if _touches_any(bodies, count, body):
                body.centre = approach(library, bodies, count, body, away)
        if _is_clear_of(body, stage.eye):
            bodies[count] = body
            count += 1
    stage.bodies = count
    scenes.stages[scene] = stage
    _paint(state, library, theme, scenes, scene)
    for slot in range(bodies.shape[0]):
        sightings[scene, slot] = Sighting()
        if slot < count and bodies[slot].shape < library.parts:
            sightings[scene, slot] = _sighting(bodies[slot], theme.camera, stage.eye)
