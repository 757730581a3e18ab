import numpy as np
import pytest

from fs6d_edge.core import geometry as g
from fs6d_edge.core.crop import PADDING, CropCamera
from fs6d_edge.core.parts import Part
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.symmetry import Symmetry
from tests.helpers import random_rotation


@pytest.mark.parametrize("spread", [1e-9, 1e-3, 1, 1e3])
def test_look_along_is_a_rotation_onto_the_axis(rng, spread):
    ray = np.array([0, 0, rng.choice([-1, 1])]) + rng.normal(size=3) * spread
    R = g.look_along(ray)
    assert np.allclose(R @ R.T, np.eye(3), atol=1e-6) and np.linalg.det(R) == pytest.approx(1)
    assert np.allclose(R @ g.unit(ray), [0, 0, 1], atol=1e-6)


def test_any_rotation_is_an_in_plane_turn_of_its_view(rng):
    R = random_rotation(rng)
    R_view = g.look_along(R[2])
    assert np.allclose(g.in_plane(g.in_plane_between(R, R_view)) @ R_view, R)


def test_the_nearest_of_4000_views_is_within_three_degrees(rng):
    R, views = random_rotation(rng), g.sphere_views(4000)
    R_view = views[(views[:, 2] @ R[2]).argmax()]
    composed = g.in_plane(g.in_plane_between(R, R_view)) @ R_view
    assert np.degrees(g.angle_between(composed, R)) < 3


def test_translation_survives_its_encoding(rng):
    view = CropCamera(random_rotation(rng), rng.uniform(1, 60))
    t = np.array([*rng.normal(0, 0.2, 2), rng.uniform(1, 40)])
    assert np.allclose(view.decode_translation(view.encode_translation(t)), t)


def test_the_translation_code_is_the_same_near_and_far(rng):
    t, further = np.array([*rng.normal(0, 0.2, 2), 4]), rng.uniform(1, 9)
    near = CropCamera(np.eye(3), 7).encode_translation(t)
    assert np.allclose(
        CropCamera(np.eye(3), 7 * further).encode_translation(t * [1, 1, further]), near
    )


def test_the_crop_frames_a_silhouette_anywhere(rng):
    rays = rng.uniform(-0.5, 0.5, (50, 3)) + np.array([*rng.uniform(-6, 6, 2), 6])
    pixels = g.dehomogenise(rays @ CropCamera.from_silhouette(rays).as_matrix().T)
    assert np.allclose((pixels.min(0) + pixels.max(0)) / 2, 63.5, atol=0.5)
    assert np.ptp(pixels, axis=0).max() == pytest.approx(128 / PADDING, rel=0.01)


def test_unit_poses_and_symmetries_respect_a_distant_origin(rng):
    centre, S = rng.normal(0, 50, 3), random_rotation(rng)
    symmetry = g.rigid(S, centre - S @ centre)
    part = Part(
        "p", 0.2, centre, np.ones(3), True, symmetry=Symmetry(np.stack([np.eye(4), symmetry]))
    )
    R, t, points = random_rotation(rng), rng.normal(size=3), rng.normal(size=(5, 3))
    pose = part.from_unit_pose(Rigid.from_parts(R, t))
    assert np.allclose(pose.apply(points * 0.2 + centre), (points @ R.T + t) * 0.2)
    assert np.allclose(part.as_unit_pose(pose).translation, t)
    assert np.allclose(part.unit_symmetries[1], g.rigid(S, np.zeros(3)))
