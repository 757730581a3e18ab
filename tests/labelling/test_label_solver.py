from dataclasses import replace

import cv2
import numpy as np
import pytest

from fs6d_edge import Fs6dError
from fs6d_edge.core.geometry import angle_between, rigid
from fs6d_edge.core.symmetry import Axis, Symmetry
from fs6d_edge.labelling.solver import MOST_SHIFT, Sighting, solve
from tests.helpers import random_rotation, turned_by
from tests.rendering.board import looking_at


def sightings(rng, poses, sweep=6.0, wrong=0.15, scale=1.01, symmetry=None):
    """One for each of the part's `poses` on the board: poor in depth, and some quite wrong."""
    found = []
    for n, T in enumerate(poses):
        board = looking_at(np.zeros(3), 6, 0.7, sweep * n / len(poses))
        seen = board @ T @ (symmetry.spin.turn(rng.uniform(0, 7)) if symmetry else np.eye(4))
        t = seen[:3, 3] * rng.normal(scale, 0.015) + rng.normal(0, 0.006, 3)
        turn = random_rotation(rng) if rng.random() < wrong else turned_by(rng, rng.uniform(0, 3))
        found.append(Sighting(n, board, rigid(turn @ seen[:3, :3], t)))
    return found


def assert_near(found, truth):
    assert np.linalg.norm(found[:3, 3] - truth[:3, 3]) < 0.02
    assert angle_between(found[:3, :3], truth[:3, :3]) < 0.03


def test_crossing_the_views_cancels_a_depth_error_that_all_of_them_share(rng):
    T = rigid(random_rotation(rng), rng.normal(0, 0.3, 3))
    (segment,) = solve(sightings(rng, [T] * 80, scale=1.02), Symmetry())
    assert_near(segment.T_board_object, T)


@pytest.mark.parametrize(("shift", "degrees"), [(0.5, 60), (0.0, 12), (0.06, 0)])
def test_a_move_starts_a_new_segment(rng, shift, degrees):
    before = rigid(random_rotation(rng), np.zeros(3))
    after = rigid(turned_by(rng, degrees), np.array([0, 0, shift])) @ before
    first, second = solve(sightings(rng, [before] * 50 + [after] * 40), Symmetry())
    assert max(first.agreeing) < 50 <= min(second.agreeing)
    assert_near(first.T_board_object, before)
    assert_near(second.T_board_object, after)


def test_a_mistake_that_lasts_is_not_a_move(rng):
    T = rigid(random_rotation(rng), np.zeros(3))
    flipped = T @ rigid(cv2.Rodrigues(np.array([np.pi, 0, 0]))[0], np.zeros(3))
    (segment,) = solve(sightings(rng, [T] * 35 + [flipped] * 15 + [T] * 35), Symmetry())
    assert_near(segment.T_board_object, T)


def test_a_symmetric_parts_look_alikes_agree(rng):
    symmetry, T = (
        Symmetry(spin=Axis(np.eye(3)[2], np.zeros(3))),
        rigid(random_rotation(rng), np.zeros(3)),
    )
    (segment,) = solve(sightings(rng, [T] * 20, wrong=0, symmetry=symmetry), symmetry)
    assert_near(symmetry.nearest(segment.T_board_object, T[:3, :3]), T)


@pytest.mark.parametrize(
    ("count", "options", "cause"),
    [
        (5, {}, "5 usable frames"),
        (60, {"wrong": 0.8}, "disagree"),
        (60, {"sweep": 0.2}, "moved under 20°"),
        (60, {"scale": 1.05}, "--square-mm"),
    ],
)
def test_views_that_cannot_be_trusted_are_refused(count, options, cause):
    with pytest.raises(Fs6dError, match=cause):
        solve(sightings(np.random.default_rng(0), [np.eye(4)] * count, **options), Symmetry())


@pytest.mark.parametrize("printed", [0.98, 0.99, 1.01, 1.02])
def test_a_misprinted_board_is_refused_and_a_true_one_is_not(printed):
    true = sightings(np.random.default_rng(0), [np.eye(4)] * 60, scale=1)
    boards = [rigid(s.T_camera_board[:3, :3], s.T_camera_board[:3, 3] / printed) for s in true]
    misled = [replace(s, T_camera_board=T) for s, T in zip(true, boards, strict=True)]
    with pytest.raises(Fs6dError, match=r"--square-mm.*--trust-board"):
        solve(misled, Symmetry(), MOST_SHIFT)
    assert_near(solve(true, Symmetry(), MOST_SHIFT)[0].T_board_object, np.eye(4))
