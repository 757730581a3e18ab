"""The part's pose on the board, from made-up views. Lengths are in diameters."""

from dataclasses import replace

import numpy as np
import pytest

from fs6d_edge import Fs6dError
from fs6d_edge.core.geometry import angle_between
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.symmetry import Axis, Symmetry
from fs6d_edge.labelling.sightings import Sighting
from fs6d_edge.labelling.solver import MOST_SHIFT, solve
from tests.helpers import random_rotation, turned_by
from tests.rendering.board import looking_at

ORIGIN = np.zeros(3)
UNTURNED = Rigid.from_parts(np.eye(3), ORIGIN)


def sightings(rng, poses, sweep=6.0, wrong=0.15, scale=1.01, spin=None):
    """One for each of the part's `poses` on the board: poor in depth, and some quite wrong."""
    found = []
    for frame, T_board_object in enumerate(poses):
        bearing = sweep * frame / len(poses)
        T_camera_board = Rigid.from_matrix(looking_at(ORIGIN, 6, tilt=0.7, bearing=bearing))
        truth = T_camera_board @ T_board_object
        if spin:
            truth = truth @ Rigid.from_matrix(spin.turn(rng.uniform(0, 7)))
        centre = truth.translation * rng.normal(scale, 0.015) + rng.normal(0, 0.006, 3)
        turn = random_rotation(rng) if rng.random() < wrong else turned_by(rng, rng.uniform(0, 3))
        predicted = Rigid.from_parts(turn @ truth.rotation, centre)
        found.append(Sighting(frame, T_camera_board, predicted))
    return found


def assert_near(found, truth):
    assert np.linalg.norm(found.translation - truth.translation) < 0.02
    assert angle_between(found.rotation, truth.rotation) < 0.03


def test_crossing_the_views_cancels_a_depth_error_that_all_of_them_share(rng):
    pose = Rigid.from_parts(random_rotation(rng), rng.normal(0, 0.3, 3))
    (segment,) = solve(sightings(rng, [pose] * 80, scale=1.02), Symmetry())
    assert_near(segment.T_board_object, pose)


@pytest.mark.parametrize(("shift", "degrees"), [(0.5, 60), (0.0, 12), (0.06, 0)])
def test_a_move_starts_a_new_segment(rng, shift, degrees):
    before = Rigid.from_parts(random_rotation(rng), ORIGIN)
    after = Rigid.from_parts(turned_by(rng, degrees), [0, 0, shift]) @ before
    first, second = solve(sightings(rng, [before] * 50 + [after] * 40), Symmetry())
    assert first.agreeing.frames.max() < 50
    assert second.agreeing.frames.min() >= 50
    assert_near(first.T_board_object, before)
    assert_near(second.T_board_object, after)


def test_a_mistake_that_lasts_is_not_a_move(rng):
    pose = Rigid.from_parts(random_rotation(rng), ORIGIN)
    flipped = pose @ Rigid.from_parts(np.diag([1.0, -1, -1]), ORIGIN)
    (segment,) = solve(sightings(rng, [pose] * 35 + [flipped] * 15 + [pose] * 35), Symmetry())
    assert_near(segment.T_board_object, pose)


def test_a_symmetric_parts_look_alikes_agree(rng):
    symmetry = Symmetry(spin=Axis(np.array([0, 0, 1.0]), ORIGIN))
    pose = Rigid.from_parts(random_rotation(rng), ORIGIN)
    (segment,) = solve(sightings(rng, [pose] * 20, wrong=0, spin=symmetry.spin), symmetry)
    look_alike = symmetry.nearest(segment.T_board_object.as_matrix(), pose.rotation)
    assert_near(Rigid.from_matrix(look_alike), pose)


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
    views = sightings(np.random.default_rng(0), [UNTURNED] * count, **options)
    with pytest.raises(Fs6dError, match=cause):
        solve(views, Symmetry())


@pytest.mark.parametrize("printed", [0.98, 0.99, 1.01, 1.02])
def test_a_misprinted_board_is_refused_and_a_true_one_is_not(printed):
    true = sightings(np.random.default_rng(0), [UNTURNED] * 60, scale=1)
    misled = [replace(one, T_camera_board=one.T_camera_board.scaled(1 / printed)) for one in true]
    with pytest.raises(Fs6dError, match=r"--square-mm.*--trust-board"):
        solve(misled, Symmetry(), MOST_SHIFT)
    (segment,) = solve(true, Symmetry(), MOST_SHIFT)
    assert_near(segment.T_board_object, UNTURNED)
