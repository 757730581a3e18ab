"""`Rigid` against plain 4x4 matrices, for one pose and for arrays of poses."""

import dataclasses

import numpy as np
import pytest

from fs6d_edge.core.rigid import Rigid
from tests.helpers import random_rotation

SHAPES = [(), (3,), (2, 3)]


def random_poses(rng, shape=()):
    matrices = np.zeros((*shape, 4, 4))
    for index in np.ndindex(shape):
        matrices[index] = np.eye(4)
        matrices[index][:3, :3] = random_rotation(rng)
        matrices[index][:3, 3] = rng.normal(0, 5, 3)
    return Rigid.from_matrix(matrices)


def assert_same(pose, matrix):
    assert pose.as_matrix().shape == matrix.shape
    assert np.allclose(pose.as_matrix(), matrix)


def test_parts_and_matrices_come_back_as_they_were_given(rng):
    rotation = random_rotation(rng)
    translation = rng.normal(size=3)
    matrix = np.block([[rotation, translation[:, None]], [0, 0, 0, 1]])
    for pose in (Rigid.from_parts(rotation, translation), Rigid.from_matrix(matrix)):
        assert np.array_equal(pose.rotation, rotation)
        assert np.array_equal(pose.translation, translation)
        assert np.array_equal(pose.as_matrix(), matrix)
        assert pose.distance == pytest.approx(np.sqrt(translation @ translation))


def test_one_translation_serves_many_rotations(rng):
    rotations = random_poses(rng, (2, 3)).rotation
    translations = rng.normal(size=(2, 3))
    poses = Rigid.from_parts(rotations, translations[:, None])
    for row, column in np.ndindex(2, 3):
        assert np.array_equal(poses[row, column].rotation, rotations[row, column])
        assert np.array_equal(poses[row, column].translation, translations[row])


def test_points_are_turned_and_then_shifted(rng):
    points = rng.normal(size=(3, 3))
    for shape in SHAPES:
        poses = random_poses(rng, shape)
        moved = poses.apply(points)
        first_moved = poses.apply(points[0])
        for index in np.ndindex(shape):
            pose = poses[index]
            expected = [pose.rotation @ point + pose.translation for point in points]
            assert np.allclose(moved[index], expected)
            assert np.allclose(first_moved[index], expected[0])


def test_each_pose_may_have_its_own_points(rng):
    poses = random_poses(rng, (3,))
    points = rng.normal(size=(3, 5, 3))
    expected = [poses[row].apply(points[row]) for row in range(3)]
    assert np.allclose(poses.apply(points), expected)


def test_a_product_makes_its_right_hand_move_first(rng):
    points = rng.normal(size=(5, 3))
    for shape in SHAPES:
        first = random_poses(rng, shape)
        for second in (random_poses(rng), random_poses(rng, shape)):
            assert_same(second @ first, second.as_matrix() @ first.as_matrix())
            assert np.allclose((second @ first).apply(points), second.apply(first.apply(points)))


def test_the_inverse_is_the_matrixs(rng):
    for shape in SHAPES:
        poses = random_poses(rng, shape)
        assert_same(poses.inverse(), np.linalg.inv(poses.as_matrix()))


def test_a_turn_about_the_origin_keeps_the_distance(rng):
    for shape in SHAPES:
        poses = random_poses(rng, shape)
        turns = Rigid.from_parts(random_poses(rng, shape).rotation, np.zeros(3))
        turned = poses.turned(turns.rotation)
        assert_same(turned, turns.as_matrix() @ poses.as_matrix())
        assert np.shape(turned.distance) == shape
        assert np.allclose(turned.distance, poses.distance)


def test_a_scaled_pose_is_the_same_move_in_another_unit(rng):
    points = rng.normal(size=(5, 3))
    factor = rng.uniform(0.001, 1000)
    for shape in SHAPES:
        poses = random_poses(rng, shape)
        assert np.allclose(
            poses.scaled(factor).apply(points * factor), poses.apply(points) * factor
        )


def test_an_array_of_poses_is_indexed_and_stacked_as_its_matrices_are(rng):
    poses = random_poses(rng, (2, 3))
    matrices = poses.as_matrix()
    for index in (1, np.s_[:, 0], np.s_[:, None], [1, 1, 0], np.array([True, False])):
        assert_same(poses[index], matrices[index])
    assert len(poses) == 2
    assert_same(Rigid.stack(row for row in poses), matrices)


def test_one_pose_has_no_length():
    with pytest.raises(TypeError):
        len(Rigid.from_matrix(np.eye(4)))


def test_a_pose_is_not_changed_through_its_parts_or_its_matrix():
    rotation = np.eye(3)
    pose = Rigid.from_parts(rotation, np.zeros(3))
    rotation[:] = 7
    pose.as_matrix()[:] = 7
    with pytest.raises(dataclasses.FrozenInstanceError):
        pose.rows = np.zeros((3, 4))
    assert_same(pose, np.eye(4))
