"""Where a scene is set: a camera, lights, a floor and distant walls.

The world has z up and the floor at z = 0. Lengths are in diameters of the scene's first body.
"""

import warp as wp

from fs6d_edge.synthesis.tracing.chance import (
    any_colour,
    any_direction,
    gaussian,
    happens,
    log_uniform,
    pick,
    tint,
    uniform,
)
from fs6d_edge.synthesis.tracing.library import Library
from fs6d_edge.synthesis.tracing.maths import about_z, colour_of, look_along, read, squared

UP = wp.vec3(0.0, 0.0, 1.0)
# Without a floor, a part is seen against distant things, as in a gripper.
_FLOORLESS_SHARE = 0.1
_PALE_FLOOR_SHARE = 0.4


@wp.struct
class Stage:
    """All of one scene but its bodies, of which it has the count."""

    bodies: int
    eye: wp.vec3
    pixel_to_world: wp.mat33
    sun: wp.vec3  # towards the light that casts shadows
    sun_light: wp.vec3
    sun_size: float  # in radians
    fill: wp.vec3  # towards a light that casts none
    fill_light: wp.vec3
    sky_light: wp.vec3
    sky_slope: wp.vec3  # towards the brighter side
    floor_print: int
    floor_map: wp.mat33  # from the world to that print's pixels
    floor_colour: wp.vec3
    floor_printed: float
    floor_radius: float
    wall_print: int
    wall_map: wp.mat33  # from directions to that print's pixels
    wall_light: float


@wp.func
def draw_stage(
    state: wp.ref[wp.uint32], library: Library, to_eye: wp.vec3, distance: float, focal_px: float
) -> Stage:
    """All but the camera and the bodies. Prints are scaled to about a texel a pixel."""
    stage = Stage()
    level = wp.exp(gaussian(state) * 0.3 - 0.2)
    sun_share = uniform(state, 0.1, 0.85)
    stage.sun = wp.normalize(any_direction(state) + to_eye * 0.5 + UP * 0.8)
    stage.sun_light = tint(state, 0.13) * (level * sun_share * 1.25)
    stage.sun_size = log_uniform(state, 0.02, 0.6)
    stage.fill = wp.normalize(any_direction(state) + to_eye * 1.2)
    stage.fill_light = tint(state, 0.13) * (level * wp.max(0.0, uniform(state, -0.25, 0.45)))
    stage.sky_light = tint(state, 0.13) * (level * (1.0 - sun_share) * 1.3)
    stage.sky_slope = wp.normalize(any_direction(state) + UP * 0.7) * uniform(state, 0.0, 1.0)

    stage.floor_print = pick(state, library.prints.shape[0])
    texels = log_uniform(state, 0.3, 1.4) * focal_px / distance
    stage.floor_map = about_z(uniform(state, 0.0, wp.tau)) * texels
    stage.floor_colour = any_colour(state)
    if happens(state, _PALE_FLOOR_SHARE):
        stage.floor_colour = wp.vec3(uniform(state, 0.6, 1.0))
    stage.floor_printed = wp.clamp(uniform(state, -0.3, 3.5), 0.0, 1.0)
    if not happens(state, _FLOORLESS_SHARE):
        stage.floor_radius = log_uniform(state, 1.5, 12.0)

    stage.wall_print = pick(state, library.prints.shape[0])
    facing = about_z(uniform(state, 0.0, wp.tau)) * look_along(-to_eye)
    stage.wall_map = facing * (log_uniform(state, 0.3, 1.4) * focal_px)
    stage.wall_light = level * wp.exp(gaussian(state) * 0.4 - 0.25)
    return stage


@wp.func
def read_print(library: Library, index: int, at: wp.vec3) -> wp.vec3:
    """The offset keeps the lines along which a print is mirrored away from the origin."""
    return colour_of(read(library.prints, index, wp.vec2(at[0] + 110.0, at[1] + 140.0)))


@wp.func
def floor_albedo(library: Library, stage: Stage, point: wp.vec3) -> wp.vec3:
    """The share of light that a point of the floor reflects."""
    printed = read_print(library, stage.floor_print, stage.floor_map * point)
    return squared(wp.lerp(stage.floor_colour, printed, stage.floor_printed))


@wp.func
def wall_light(library: Library, stage: Stage, direction: wp.vec3) -> wp.vec3:
    """What a ray from the camera sees if it meets nothing."""
    printed = read_print(library, stage.wall_print, stage.wall_map * direction)
    return squared(printed) * stage.wall_light


@wp.func
def sky_light(stage: Stage, direction: wp.vec3) -> wp.vec3:
    """The light that falls from a direction in which nothing is in the way."""
    return stage.sky_light * (1.0 + wp.dot(direction, stage.sky_slope))
