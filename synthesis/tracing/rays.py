"""What a ray hits."""

import warp as wp

from fs6d_edge.synthesis.tracing.stages import Stage

# In place of a body's slot.
FLOOR = -1
NOTHING = -2
FAR = 1.0e4


@wp.struct
class Body:
    """A shape, placed."""

    shape: int
    mesh: wp.uint64
    rotation: wp.mat33  # from its unit frame to the world
    centre: wp.vec3
    scale: float
    radius: float


@wp.struct
class Hit:
    """Where a ray ends: on the body in `slot`, on the FLOOR, or on NOTHING."""

    slot: int
    distance: float
    face: int
    weights: wp.vec2  # of the face's first two corners


@wp.func
def miss(distance: float) -> Hit:
    """No hit yet, for a ray that looks no further than `distance`."""
    return Hit(NOTHING, distance, 0, wp.vec2())


@wp.func
def _passes_near(
    centre: wp.vec3, radius: float, origin: wp.vec3, direction: wp.vec3, reach: float
) -> bool:
    to_centre = centre - origin
    along = wp.dot(to_centre, direction)
    aside = wp.length_sq(to_centre) - along * along
    return aside < radius * radius and along > -radius and along - radius < reach


@wp.func
def in_unit_frame(body: Body, point: wp.vec3) -> wp.vec3:
    """A point of the world, in the frame of the body's mesh."""
    return (point - body.centre) * body.rotation / body.scale


@wp.func
def hit_body(body: Body, slot: int, origin: wp.vec3, direction: wp.vec3, best: Hit) -> Hit:
    """The nearer of `best` and the ray's hit on `body`."""
    if _passes_near(body.centre, body.radius, origin, direction, best.distance):
        start = in_unit_frame(body, origin)
        found = wp.mesh_query_ray(
            body.mesh, start, direction * body.rotation, best.distance / body.scale
        )
        if found.result:
            return Hit(slot, found.t * body.scale, found.face, wp.vec2(found.u, found.v))
    return best


@wp.func
def hit_scene(
    stage: Stage,
    bodies: wp.array[Body],
    first: int,
    origin: wp.vec3,
    direction: wp.vec3,
    start: Hit,
) -> Hit:
    """The nearest of `start`, the floor, and the bodies from slot `first` on."""
    best = start
    if direction[2] < 0.0:
        distance = -origin[2] / direction[2]
        on_floor = wp.length(origin + direction * distance) < stage.floor_radius
        if on_floor and distance > 0.0 and distance < best.distance:
            best = Hit(FLOOR, distance, 0, wp.vec2())
    for slot in range(first, stage.bodies):
        if _passes_near(bodies[slot].centre, bodies[slot].radius, origin, direction, best.distance):
            best = hit_body(bodies[slot], slot, origin, direction, best)
    return best


@wp.func
def is_blocked(count: int, bodies: wp.array[Body], origin: wp.vec3, direction: wp.vec3) -> bool:
    """Whether a ray meets any of the first `count` bodies."""
    for slot in range(count):
        if _passes_near(bodies[slot].centre, bodies[slot].radius, origin, direction, FAR):
            body = bodies[slot]
            start = in_unit_frame(body, origin)
            if wp.mesh_query_ray_anyhit(body.mesh, start, direction * body.rotation, FAR):
                return True
    return False


@wp.func
def pixel_ray(stage: Stage, x: float, y: float) -> wp.vec3:
    """The unit direction in the world from the stage's eye through a pixel."""
    return wp.normalize(stage.pixel_to_world * wp.vec3(x, y, 1.0))
