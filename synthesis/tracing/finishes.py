"""How a body's surface looks: random paint, print, dirt, gloss and bare metal."""

import warp as wp

from fs6d_edge.synthesis.tracing.chance import (
    any_colour,
    any_rotation,
    happens,
    log_uniform,
    mostly_small,
    normal_vector,
    pick,
    tint,
    uniform,
)
from fs6d_edge.synthesis.tracing.library import ANY_PRINT, METAL, OWN_COLOURS, Library

# A coloured part is now and then repainted, so that its shape is learnt too.
_REPAINTED_SHARE = 0.04
# Of the bodies that may have any finish, and of those that may have any print.
_METAL_SHARE = 0.35
_PRINTED_SHARE = 0.75
# One draw from 0 to 1 chooses the finish of a piece of clutter. Above these, it is plain paint.
_PRINTED_BELOW = 0.28
_DECOY_BELOW = 0.55
_METAL_BELOW = 0.63
_OWN_COLOURS_BELOW = 0.75


@wp.struct
class Finish:
    """One body's surface, in one scene."""

    recolour: wp.mat33  # with `offset`, an affine map on the mesh's own colours
    offset: wp.vec3
    pattern: int  # the print that gives marks, dirt and bumps
    pattern_map: wp.mat33  # from the unit frame to its pixels
    printed: float  # how much of the colour is the print's
    dirt: float
    bump: float
    gloss: float
    sharpness: float
    is_metal: bool
    roughness: float  # of metal


@wp.func
def _worn_paint(state: wp.ref[wp.uint32], library: Library) -> Finish:
    finish = Finish()
    finish.recolour = wp.diag(any_colour(state))
    finish.pattern = pick(state, library.prints.shape[0])
    finish.pattern_map = any_rotation(state) * log_uniform(state, 50.0, 250.0)
    finish.dirt = wp.max(0.0, uniform(state, -0.3, 0.35))
    finish.bump = wp.max(0.0, uniform(state, -0.5, 0.4))
    finish.sharpness = log_uniform(state, 5.0, 300.0)
    finish.gloss = mostly_small(state, 0.11 * wp.pow(finish.sharpness, 0.45))
    return finish


@wp.func
def _near_own_colours(state: wp.ref[wp.uint32], paint: Finish, mean: wp.vec3) -> Finish:
    finish = paint
    saturation = uniform(state, 0.65, 1.35)
    mix = wp.identity(3, float) * saturation + wp.mat33((1.0 - saturation) / 3.0)
    leaks = wp.matrix_from_rows(normal_vector(state), normal_vector(state), normal_vector(state))
    mix = wp.diag(tint(state, 0.07)) * (mix + leaks * 0.03)
    # Scans bake in their own exposure and shadows, so both are varied.
    mix *= wp.pow(0.7 / wp.max(wp.max(mean), 0.1), uniform(state, -0.2, 0.55))
    flatten = wp.max(0.0, uniform(state, -1.0, 0.7))
    finish.recolour = mix * (1.0 - flatten)
    finish.offset = mix * mean * flatten + wp.vec3(uniform(state, -0.03, 0.07))
    return finish


@wp.func
def _bare_metal(state: wp.ref[wp.uint32], paint: Finish) -> Finish:
    finish = paint
    colour = any_colour(state) * 0.25 + wp.vec3(uniform(state, 0.45, 0.75))
    finish.recolour = wp.diag(colour)
    finish.is_metal = True
    finish.roughness = log_uniform(state, 0.03, 0.5)
    finish.gloss = finish.gloss * 2.0 + 0.2
    return finish


@wp.func
def _clutter_finish(state: wp.ref[wp.uint32], library: Library, paint: Finish) -> Finish:
    finish = paint
    kind = uniform(state, 0.0, 1.0)
    if kind < _PRINTED_BELOW:
        finish.printed = 1.0
    elif kind < _DECOY_BELOW:
        decoy = library.decoys[pick(state, library.decoys.shape[0])]
        gains = tint(state, 0.12) * uniform(state, 0.8, 1.4)
        finish.recolour = wp.diag(wp.min(wp.cw_mul(decoy, gains), wp.vec3(1.0)))
    elif kind < _METAL_BELOW:
        finish = _bare_metal(state, finish)
    elif kind < _OWN_COLOURS_BELOW:
        finish.recolour = wp.identity(3, float) * uniform(state, 0.6, 0.95)
    return finish


@wp.func
def draw_finish(state: wp.ref[wp.uint32], library: Library, shape: int) -> Finish:
    """A random finish, of the kinds that the shape may have."""
    finish = _worn_paint(state, library)
    own = library.shapes[shape]
    if own.finish == ANY_PRINT:
        finish.printed = wp.where(happens(state, _PRINTED_SHARE), 1.0, 0.0)
    elif shape >= library.parts and shape < library.parts + library.clutter:
        finish = _clutter_finish(state, library, finish)
    elif own.finish == OWN_COLOURS:
        if happens(state, _REPAINTED_SHARE):
            brightness = wp.max(wp.dot(own.mean_colour, wp.vec3(1.0)), 0.1)
            finish.recolour = finish.recolour * wp.mat33(0.8 / brightness)
        else:
            finish = _near_own_colours(state, finish, own.mean_colour)
    elif own.finish == METAL or happens(state, _METAL_SHARE):
        finish = _bare_metal(state, finish)
    return finish
