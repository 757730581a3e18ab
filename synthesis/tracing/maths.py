"""Rotations, projections and reading between pixels, inside kernels."""

import warp as wp

# A stored picture holds the square root of light, and 255 is this much of it.
BRIGHTEST = 2.0
# The last of a pixel's four channels: how much of the pixel shows the part.
COVER = 3


@wp.func
def about_z(angle: float) -> wp.mat33:
    """The turn by `angle` about the z axis."""
    cos = wp.cos(angle)
    sin = wp.sin(angle)
    return wp.mat33(cos, -sin, 0.0, sin, cos, 0.0, 0.0, 0.0, 1.0)


@wp.func
def look_along(ray: wp.vec3) -> wp.mat33:
    """The least rotation that takes `ray` to +z."""
    return wp.quat_to_matrix(wp.quat_between_vectors(wp.normalize(ray), wp.vec3(0.0, 0.0, 1.0)))


@wp.func
def pinhole(focal_px: float, side: int) -> wp.mat33:
    """The intrinsics of a square picture."""
    centre = 0.5 * float(side - 1)
    return wp.mat33(focal_px, 0.0, centre, 0.0, focal_px, centre, 0.0, 0.0, 1.0)


@wp.func
def translation(shift: wp.vec2) -> wp.mat33:
    """The homography that moves pixels by `shift`."""
    return wp.mat33(1.0, 0.0, shift[0], 0.0, 1.0, shift[1], 0.0, 0.0, 1.0)


@wp.func
def dehomogenise(point: wp.vec3) -> wp.vec2:
    """A point behind the camera lands far away, and not on the opposite side."""
    return wp.vec2(point[0], point[1]) / wp.max(point[2], 1.0e-3)


@wp.func
def mapped(homography: wp.mat33, x: float, y: float) -> wp.vec2:
    """Where `homography` takes the pixel (x, y)."""
    return dehomogenise(homography * wp.vec3(x, y, 1.0))


@wp.func
def box_size(box: wp.vec4) -> wp.vec2:
    """The width and height of a box (left, top, right, bottom)."""
    return wp.vec2(box[2] - box[0], box[3] - box[1])


@wp.func
def ray_to_middle(box: wp.vec4) -> wp.vec3:
    """The middle of a box (left, top, right, bottom) that lies in the plane z = 1."""
    return wp.vec3(0.5 * (box[0] + box[2]), 0.5 * (box[1] + box[3]), 1.0)


@wp.func
def colour_of(pixel: wp.vec4) -> wp.vec3:
    """The first three channels."""
    return wp.vec3(pixel[0], pixel[1], pixel[2])


@wp.func
def squared(colour: wp.vec3) -> wp.vec3:
    """From pixel values to light."""
    return wp.cw_mul(colour, colour)


@wp.func
def square_root(light: wp.vec3) -> wp.vec3:
    """From light to pixel values."""
    positive = wp.max(light, wp.vec3(0.0))
    return wp.vec3(wp.sqrt(positive[0]), wp.sqrt(positive[1]), wp.sqrt(positive[2]))


@wp.func
def as_bytes(first: wp.vec3, last: float) -> wp.vec4ub:
    """Four values between 0 and 1."""
    values = wp.vec4(first[0], first[1], first[2], last)
    clipped = wp.min(wp.max(values, wp.vec4(0.0)), wp.vec4(1.0))
    return wp.vec4ub(clipped * 255.0 + wp.vec4(0.5))


@wp.func
def is_within(at: wp.vec2, side: int) -> bool:
    """Whether a point is on a square picture."""
    return wp.min(at) > -0.5 and wp.max(at) < float(side) - 0.5


@wp.func
def _mirrored(position: float, side: int) -> float:
    last = float(side - 1)
    period = 2.0 * last
    return wp.min(wp.abs(position - period * wp.floor(position / period + 0.5)), last - 1.0e-3)


@wp.func
def read(pictures: wp.array3d[wp.vec4ub], index: int, at: wp.vec2) -> wp.vec4:
    """A square picture's values, from 0 to 1, at any point. Beyond its edges it is mirrored."""
    x = _mirrored(at[0], pictures.shape[1])
    y = _mirrored(at[1], pictures.shape[1])
    column = int(x)
    row = int(y)
    across = x - float(column)
    upper_left = wp.vec4(pictures[index, row, column])
    upper_right = wp.vec4(pictures[index, row, column + 1])
    lower_left = wp.vec4(pictures[index, row + 1, column])
    lower_right = wp.vec4(pictures[index, row + 1, column + 1])
    upper = wp.lerp(upper_left, upper_right, across)
    lower = wp.lerp(lower_left, lower_right, across)
    return wp.lerp(upper, lower, y - float(row)) * (1.0 / 255.0)
