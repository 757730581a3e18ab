import cv2
import numpy as np
import pytest

from fs6d_edge.core.crop import CropCamera
from fs6d_edge.core.geometry import angle_between, dehomogenise, look_along, transform, unit
from fs6d_edge.core.parts import Part
from fs6d_edge.core.symmetry import Axis
from fs6d_edge.meshes.bank import silhouette_rim
from fs6d_edge.meshes.rasteriser import ALPHA, XYZ, Rasteriser
from fs6d_edge.runtime.outlines import Outlines
from fs6d_edge.runtime.refine import FROM_RETRIEVAL, Matches, as_labelled, fit_points, refine
from tests.helpers import random_camera, random_ray, random_rotation, turned_by


def signed_distance(coverage):
    """Pixels to the silhouette's edge, positive inside, by another method than training's."""
    inside = (coverage > 0.5).view(np.uint8)
    inward, outward = (cv2.distanceTransform(m, cv2.DIST_L2, 5) for m in (inside, 1 - inside))
    distance = np.where(inside, inward - 0.5, 0.5 - outward)
    return np.where(np.abs(distance) < 0.6, (coverage - 0.5) * 1.25, distance).clip(-6, 6)


@pytest.mark.parametrize("start_degrees", [0, 1e-6, 30])
def test_a_known_pose_is_recovered_among_outliers(rng, start_degrees):
    """Anywhere in the image, for any intrinsics, with the mesh's origin 200 diameters away."""
    camera, part = (
        random_camera(rng),
        Part("p", 0.1, unit(rng.normal(size=3)) * 20, np.ones(3), True),
    )
    truth = part.from_unit_pose(random_rotation(rng), random_ray(rng, camera) * rng.uniform(4, 15))
    points = rng.uniform(-0.3, 0.3, (200, 3))
    in_mesh = points * part.diameter_m + part.centre_m
    rays = camera.rays(camera.project(transform(truth, in_mesh)))
    Q = CropCamera.from_silhouette(rays).R_crop_camera
    seen = points + rng.normal(0, 0.002, points.shape)
    seen[:70] = rng.uniform(-0.3, 0.3, (70, 3))
    R, t = part.as_unit_pose(truth)
    starts = [Q @ np.column_stack([turned_by(rng, d) @ R, t * 1.08]) for d in (170, start_degrees)]

    matches = Matches.from_points(
        seen[None], dehomogenise(rays @ Q.T)[None], np.full((1, 200), 0.003)
    )
    P = Q.T @ fit_points(matches, np.array([starts]))[0]

    found = part.from_unit_pose(P[:, :3], P[:, 3])
    error = np.linalg.norm(transform(found, in_mesh) - transform(truth, in_mesh), axis=1).mean()
    assert error < 0.005 * np.linalg.norm(t) * part.diameter_m
    assert np.degrees(angle_between(P[:, :3], R)) < 1
    assert np.allclose(P[:, :3] @ P[:, :3].T, np.eye(3))


def test_the_outline_corrects_the_scale_of_an_xyz_map(demo, rng):
    rasteriser, R, t = Rasteriser(demo.mesh(0)), random_rotation(rng), np.array([0, 0, 5.0])
    view = CropCamera.from_silhouette(silhouette_rim(rasteriser, R, 5))
    small, large = (
        rasteriser.gbuffer(R, t, view.as_matrix(side), side) / 255 for side in (64, 128)
    )
    maps = np.zeros((1, 7, 64, 64), np.float32)
    maps[0, :3] = (small[..., XYZ : XYZ + 3].transpose(2, 0, 1) - 0.5) * 0.96
    maps[0, 3], maps[0, 4], maps[0, 6] = np.log(0.015), small[..., ALPHA] * 10 - 8, np.log(0.3)
    maps[0, 5] = signed_distance(large[..., ALPHA]).reshape(64, 2, 64, 2).mean((1, 3))
    truth = view.R_crop_camera @ np.column_stack([R, t])
    start = np.column_stack([turned_by(rng, 15) @ truth[:, :3], truth[:, 3] * 1.05])[None, None]
    focals, outlines = np.array([view.focal]), Outlines(demo.outlines)

    xyz_only = fit_points(Matches.from_maps(maps, focals), start)[0]
    fit = refine(maps, focals, np.array([0]), start, outlines, FROM_RETRIEVAL)

    assert xyz_only[2, 3] / truth[2, 3] < 0.97
    assert fit.P[0, 2, 3] / truth[2, 3] == pytest.approx(1, abs=0.008)


def test_maps_with_nothing_in_them_give_a_finite_pose(demo):
    maps = np.zeros((1, 7, 64, 64), np.float32)
    maps[0, 4:6] = -6
    start = np.column_stack([look_along(np.ones(3)), [0, 0, 5]])[None, None]
    fit = refine(
        maps,
        np.array([8.0]),
        np.array([0]),
        start,
        Outlines(demo.outlines),
        FROM_RETRIEVAL,
    )
    assert np.allclose(fit.P, start[0]) and fit.visible[0] == 0


def test_a_start_is_turned_to_the_equivalent_that_the_map_chose(rng):
    table = Axis(unit(rng.normal(size=3)), rng.normal(0, 0.05, 3)).turns(6)
    P = np.column_stack([random_rotation(rng), [0, 0, 6]])
    points = rng.uniform(-0.3, 0.3, (1, 200, 3))
    matches = Matches.from_points(points, dehomogenise(transform(P, points)), np.ones((1, 200)))
    assert np.allclose(as_labelled(matches, (P @ table)[None], [table]), P)
