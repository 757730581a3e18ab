"""From the rotation branch's scored candidates to the rotations that refinement starts from."""

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import angle_between, nearest_rotation

_HYPOTHESES = 3
# Candidates within this turn of the best one are the same answer, and not rivals.
_NEIGHBOURS_RAD = 0.35
# A neighbour's weight falls by a factor of e for each such step down in score.
_TEMPERATURE = 0.3


def verified_rotations(candidates: Array, scores: Array) -> Array:
    """(crops, k, 3, 3) rotations and their (crops, k) scores -> (crops, 3, 3, 3), best first.

    The first blends the best candidate with those near it, by score, to average out their noise.
    """
    crops = np.arange(len(candidates))[:, None]
    ranked = candidates[crops, np.argsort(-scores)[:, :_HYPOTHESES]]
    is_near = angle_between(candidates, ranked[:, :1]) < _NEIGHBOURS_RAD
    weights = is_near * np.exp((scores - scores.max(1, keepdims=True)) / _TEMPERATURE)
    ranked[:, 0] = nearest_rotation((candidates * weights[..., None, None]).sum(1))
    return ranked
