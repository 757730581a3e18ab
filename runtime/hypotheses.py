"""From the rotation branch's scored candidates to the rotations that refinement starts from."""

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import angle_between, nearest_rotation

_HYPOTHESES = 3
_NEIGHBOURS_RAD, _TEMPERATURE = 0.35, 0.3


def verified_rotations(R: Array, scores: Array) -> Array:
    """(b, k, 3, 3) candidates and their (b, k) scores -> (b, 3, 3, 3), best first.

    The first blends the best candidate with those near it, by score, to average out their noise.
    """
    ranked = R[np.arange(len(R))[:, None], np.argsort(-scores)[:, :_HYPOTHESES]]
    near = angle_between(R, ranked[:, :1]) < _NEIGHBOURS_RAD
    weights = near * np.exp((scores - scores.max(1, keepdims=True)) / _TEMPERATURE)
    ranked[:, 0] = nearest_rotation((R * weights[..., None, None]).sum(1))
    return ranked
