"""Inverting a lens model by Newton's method. OpenCV's own inverse stops after five rounds."""

from collections.abc import Callable

import numpy as np

from fs6d_edge.core.arrays import Array

_TOLERANCE_PX = 0.001
_MOST_STEPS = 30
# A step that overshoots is halved, down to this share of Newton's.
_LEAST_STRIDE = 1 / 4
# The Jacobian is measured by moving each ray this far in x, and in y.
_NUDGE = 1e-7
_NUDGES = np.array([[_NUDGE, 0, 0], [0, _NUDGE, 0]])


def converge(rays: Array, pixels: Array, project: Callable[[Array], Array]) -> Array:
    """Move (n, 3) `rays` with z = 1, a first guess, until they project onto (n, 2) `pixels`.

    A strong lens model folds back on itself, and no ray reaches a pixel beyond the fold. A step
    is taken only if it comes nearer, so such a pixel keeps the nearest ray that was found.
    """
    projected = project(rays)
    strides = np.ones((len(rays), 1))
    for _ in range(_MOST_STEPS):
        misses = pixels - projected
        distances = _lengths(misses)
        can_improve = (distances > _TOLERANCE_PX) & (strides >= _LEAST_STRIDE)
        if not can_improve.any():
            break
        moved = rays.copy()
        moved[:, :2] += strides * _newton_steps(rays, projected, misses, project)
        reached = project(moved)
        nearer = _lengths(pixels - reached) < distances
        rays = np.where(nearer, moved, rays)
        projected = np.where(nearer, reached, projected)
        strides = np.where(nearer, strides, strides / 2)
    return rays


def _lengths(offsets: Array) -> Array:
    return np.hypot(offsets[:, :1], offsets[:, 1:])


def _newton_steps(
    rays: Array, projected: Array, misses: Array, project: Callable[[Array], Array]
) -> Array:
    nudged = project((rays[:, None] + _NUDGES).reshape(-1, 3)).reshape(-1, 2, 2)
    jacobians = (nudged - projected[:, None]).swapaxes(1, 2) / _NUDGE
    # The small diagonal keeps a singular Jacobian, as on the fold, from raising an error.
    return np.linalg.solve(jacobians + _NUDGE * np.eye(2), misses[..., None])[..., 0]
