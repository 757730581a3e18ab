import numpy as np
import pytest

from fs6d_edge.core.crop import PADDING, CropCamera
from fs6d_edge.core.geometry import (
    angle_between,
    dehomogenise,
    in_plane,
    in_plane_between,
    look_along,
    rigid,
    sphere_views,
    unit,
)
from fs6d_edge.core.parts import Part
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.symmetry import Symmetry
from tests.helpers import random_rotation


@pytest.mark.parametrize("spread", [1e-9, 1e-3, 1, 1e3])
def test_look_along_is_a_rotation_onto_the_axis(rng, spread):
    ray = np.array([0, 0, rng.choice([-1, 1])]) + rng.normal(size=3) * spread
    R = look_along(ray)
    assert np.allclose(R @ R.T, np.eye(3), atol=1e-6)
    assert np.linalg.det(R) == pytest.approx(1)
    assert np.allclose(R @ unit(ray), [0, 0, 1], atol=1e-6)


def test_any_rotation_is_an_in_plane_turn_of_its_view(rng):
    R = random_rotation(rng)
    R_view = look_along(R[2])
    assert np.allclose(in_plane(in_plane_between(R, R_view)) @ R_view, R)


@pytest.fixture(scope="module")
def views():
    return sphere_views(4000)


def test_the_nearest_of_4000_views_is_within_three_degrees(rng, views):
    R = random_rotation(rng)
    R_view = views[(views[:, 2] @ R[2]).argmax()]
    composed = in_plane(in_plane_between(R, R_view)) @ R_view
    assert np.degrees(angle_between(composed, R)) < 3


def test_translation_survives_its_encoding(rng):
    crop = CropCamera(random_rotation(rng), rng.uniform(1, 60))
    position = np.array([*rng.normal(0, 0.2, 2), rng.uniform(1, 40)])
    assert np.allclose(crop.decode_translation(crop.encode_translation(position)), position)


def test_the_translation_code_is_the_same_near_and_far(rng):
    position = np.array([*rng.normal(0, 0.2, 2), 4])
    further = rng.uniform(1, 9)
    near = CropCamera(np.eye(3), 7).encode_translation(position)
    far = CropCamera(np.eye(3), 7 * further).encode_translation(position * [1, 1, further])
    assert np.allclose(far, near)


def test_the_crop_frames_a_silhouette_anywhere(rng):
    rays = rng.uniform(-0.5, 0.5, (50, 3)) + np.array([*rng.uniform(-6, 6, 2), 6])
    pixels = dehomogenise(rays @ CropCamera.from_silhouette(rays).as_matrix().T)
    assert np.allclose((pixels.min(0) + pixels.max(0)) / 2, 63.5, atol=0.5)
    assert np.ptp(pixels, axis=0).max() == pytest.approx(128 / PADDING, rel=0.01)


def test_unit_poses_and_symmetries_respect_a_distant_origin(rng):
    diameter = 0.2
    centre = rng.normal(0, 50, 3)
    turn = random_rotation(rng)
    symmetry = Symmetry(np.stack([np.eye(4), rigid(turn, centre - turn @ centre)]))
    part = Part("part", diameter, centre, np.ones(3), coloured=True, symmetry=symmetry)
    unit_pose = Rigid.from_parts(random_rotation(rng), rng.normal(size=3))
    points = rng.normal(size=(5, 3))
    pose = part.from_unit_pose(unit_pose)
    assert np.allclose(pose.apply(points * diameter + centre), unit_pose.apply(points) * diameter)
    assert np.allclose(part.as_unit_pose(pose).as_matrix(), unit_pose.as_matrix())
    assert np.allclose(part.unit_symmetries[1], rigid(turn, np.zeros(3)))
