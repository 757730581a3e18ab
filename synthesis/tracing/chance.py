"""Random numbers, directions and colours inside kernels.

Draw only through these. Warp's own functions advance a copy of a state that was passed by
reference, so every draw would give the same number.
"""

import warp as wp


@wp.func
def uniform(state: wp.ref[wp.uint32], low: float, high: float) -> float:
    """Any number from `low` to `high`."""
    copy = state
    value = wp.randf(copy, low, high)
    state = copy
    return value


@wp.func
def gaussian(state: wp.ref[wp.uint32]) -> float:
    """A number with a mean of zero and a deviation of one."""
    copy = state
    value = wp.randn(copy)
    state = copy
    return value


@wp.func
def pick(state: wp.ref[wp.uint32], count: int) -> int:
    """A whole number from zero up to `count`."""
    return wp.min(int(uniform(state, 0.0, float(count))), count - 1)


@wp.func
def happens(state: wp.ref[wp.uint32], probability: float) -> bool:
    """True with the given probability."""
    return uniform(state, 0.0, 1.0) < probability


@wp.func
def log_uniform(state: wp.ref[wp.uint32], low: float, high: float) -> float:
    """A number from `low` to `high`, as likely in any octave as in another."""
    return wp.exp(uniform(state, wp.log(low), wp.log(high)))


@wp.func
def mostly_small(state: wp.ref[wp.uint32], most: float) -> float:
    """A number up to `most`, and half of the time under a quarter of it."""
    share = uniform(state, 0.0, 1.0)
    return share * share * most


@wp.func
def normal_vector(state: wp.ref[wp.uint32]) -> wp.vec3:
    """Each component is `gaussian`."""
    return wp.vec3(gaussian(state), gaussian(state), gaussian(state))


@wp.func
def uniform_vector(state: wp.ref[wp.uint32]) -> wp.vec3:
    """Each component is between 0 and 1."""
    return wp.vec3(uniform(state, 0.0, 1.0), uniform(state, 0.0, 1.0), uniform(state, 0.0, 1.0))


@wp.func
def any_direction(state: wp.ref[wp.uint32]) -> wp.vec3:
    """A unit vector, spread evenly over the sphere."""
    return wp.normalize(normal_vector(state))


@wp.func
def any_rotation(state: wp.ref[wp.uint32]) -> wp.mat33:
    """A rotation, spread evenly over all of them."""
    return wp.quat_to_matrix(wp.normalize(wp.quaternion(normal_vector(state), gaussian(state))))


@wp.func
def tint(state: wp.ref[wp.uint32], spread: float) -> wp.vec3:
    """Three gains near one."""
    return wp.vec3(1.0 - spread) + uniform_vector(state) * (2.0 * spread)


@wp.func
def any_colour(state: wp.ref[wp.uint32]) -> wp.vec3:
    """Greys, muted and vivid colours, between 0 and 1."""
    grey = wp.vec3(uniform(state, 0.04, 1.0))
    vivid = uniform_vector(state)
    vivid -= wp.vec3(wp.min(vivid) * uniform(state, 0.0, 1.0))
    vivid *= uniform(state, 0.3, 1.1) / wp.max(vivid)
    saturation = wp.clamp(uniform(state, -0.5, 2.0), 0.03, 1.0)
    return wp.min(wp.max(wp.lerp(grey, vivid, saturation), wp.vec3(0.02)), wp.vec3(1.0))
