import numpy as np

from fs6d_edge.runtime.hypotheses import verified_rotations
from tests.helpers import random_rotation, turned_by


def test_neighbours_of_the_best_candidate_are_blended_and_a_rival_is_kept(rng):
    truth = random_rotation(rng)
    error = turned_by(rng, 6)
    rival = turned_by(rng, 150) @ truth
    candidates = np.array([[rival, error @ truth, error.T @ truth]])
    first, _, third = verified_rotations(candidates, np.array([[0.9, 1.0, 1.0]]))[0]
    assert np.allclose(first, truth)
    assert np.allclose(third, rival)
