"""Putting bodies down: on the floor, against each other and on each other."""

import warp as wp

from fs6d_edge.synthesis.tracing.chance import any_rotation, happens, normal_vector, pick
from fs6d_edge.synthesis.tracing.library import HULL_POINTS, RESTS, Library
from fs6d_edge.synthesis.tracing.rays import Body, hit_body, miss
from fs6d_edge.synthesis.tracing.stages import UP

# Of the bodies that do not stand: those that lie on a side of their hull, and not at any angle.
_FLAT_SIDE_SHARE = 0.4


@wp.func
def _with_up(state: wp.ref[wp.uint32], up: wp.vec3) -> wp.mat33:
    """A rotation that points `up` at the ceiling, and faces any way."""
    side = wp.normalize(wp.cross(up, normal_vector(state)))
    return wp.matrix_from_rows(side, wp.cross(up, side), up)


@wp.func
def on_floor(
    state: wp.ref[wp.uint32], library: Library, shape: int, scale: float, standing: bool
) -> Body:
    """A body over the origin. With `standing`, a shape that has an up direction keeps it."""
    own = library.shapes[shape]
    rotation = any_rotation(state)
    if standing and wp.length(own.up) > 0.0:
        rotation = _with_up(state, own.up)
    elif happens(state, _FLAT_SIDE_SHARE):
        rotation = _with_up(state, library.rests[shape, pick(state, RESTS)])
    lowest = wp.float32(0.0)
    for index in range(HULL_POINTS):
        lowest = wp.min(lowest, wp.dot(rotation[2], library.hulls[shape, index]))
    return Body(shape, own.mesh, rotation, UP * (-lowest * scale), scale, own.radius * scale)


@wp.func
def hull_point(library: Library, body: Body, index: int) -> wp.vec3:
    """One of a body's outermost points, in the world."""
    return body.centre + body.rotation * library.hulls[body.shape, index] * body.scale


@wp.func
def _clearance(
    library: Library, moving: Body, still: Body, direction: wp.vec3, reach: float
) -> float:
    """How far the outermost points of `moving` go before one meets `still`."""
    best = miss(reach)
    for index in range(HULL_POINTS):
        best = hit_body(still, 0, hull_point(library, moving, index), direction, best)
    return best.distance


@wp.func
def approach(
    library: Library, bodies: wp.array[Body], count: int, body: Body, side: wp.vec3
) -> wp.vec3:
    """Bring a body towards its centre from far off on `side`; return where it first touches."""
    reach = wp.float32(0.0)
    for slot in range(count):
        beyond = wp.length(bodies[slot].centre - body.centre) + bodies[slot].radius + body.radius
        reach = wp.max(reach, beyond)
    moving = body
    moving.centre = body.centre + side * reach
    for slot in range(count):
        still = bodies[slot]
        if wp.length(wp.cross(still.centre - body.centre, side)) < still.radius + body.radius:
            reach = _clearance(library, moving, still, -side, reach)
            reach = _clearance(library, still, moving, side, reach)
    return moving.centre - side * reach
