import cv2
import numpy as np
import pytest

from fs6d_edge.core import graphs
from fs6d_edge.core.crop import CropCamera
from fs6d_edge.core.geometry import angle_between, dehomogenise, look_along, unit
from fs6d_edge.core.parts import Part
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.symmetry import Axis
from fs6d_edge.meshes.bank import silhouette_rim
from fs6d_edge.meshes.rasteriser import ALPHA, XYZ, Rasteriser
from fs6d_edge.runtime.matches import Matches, as_labelled, fit_points
from fs6d_edge.runtime.outlines import Outlines
from fs6d_edge.runtime.refine import FROM_RETRIEVAL, refine
from tests.helpers import random_camera, random_ray, random_rotation, turned_by


def signed_distance(coverage):
    """Pixels to the silhouette's edge, positive inside, by another method than training's."""
    inside = (coverage > 0.5).view(np.uint8)
    inward = cv2.distanceTransform(inside, cv2.DIST_L2, 5)
    outward = cv2.distanceTransform(1 - inside, cv2.DIST_L2, 5)
    distance = np.where(inside, inward - 0.5, 0.5 - outward)
    return np.where(np.abs(distance) < 0.6, (coverage - 0.5) * 1.25, distance).clip(-6, 6)


@pytest.mark.parametrize("start_degrees", [0, 1e-6, 30])
def test_a_known_pose_is_recovered_among_outliers(rng, start_degrees):
    """Anywhere in the image, for any intrinsics, with the mesh's origin 200 diameters away."""
    camera = random_camera(rng)
    part = Part("p", 0.1, unit(rng.normal(size=3)) * 20, np.ones(3), True)
    placed = Rigid.from_parts(random_rotation(rng), random_ray(rng, camera) * rng.uniform(4, 15))
    truth = part.from_unit_pose(placed)
    points = rng.uniform(-0.3, 0.3, (200, 3))
    in_mesh = points * part.diameter_m + part.centre_m
    rays = camera.rays(camera.project(truth.apply(in_mesh)))
    to_crop = CropCamera.from_silhouette(rays).R_crop_camera
    seen = points + rng.normal(0, 0.002, points.shape)
    seen[:70] = rng.uniform(-0.3, 0.3, (70, 3))
    starts = Rigid.stack(
        Rigid.from_parts(turned_by(rng, degrees) @ placed.rotation, placed.translation * 1.08)
        for degrees in (170, start_degrees)
    )

    crop_rays = dehomogenise(rays @ to_crop.T)
    matches = Matches.from_points(seen[None], crop_rays[None], np.full((1, 200), 0.003))
    fitted = fit_points(matches, starts.turned(to_crop)[None], FROM_RETRIEVAL)[0].turned(to_crop.T)

    found = part.from_unit_pose(fitted)
    error = np.linalg.norm(found.apply(in_mesh) - truth.apply(in_mesh), axis=1).mean()
    assert error < 0.005 * placed.distance * part.diameter_m
    assert np.degrees(angle_between(fitted.rotation, placed.rotation)) < 1
    assert np.allclose(fitted.rotation @ fitted.rotation.T, np.eye(3))


def maps_with_xyz_too_small(rasteriser, pose, crop):
    """What a network would give if it were right in all but a 4% error in scale."""
    small = rasteriser.gbuffer(pose, crop.as_matrix(64), 64) / 255
    large = rasteriser.gbuffer(pose, crop.as_matrix(128), 128) / 255
    maps = np.zeros((7, 64, 64), np.float32)
    maps[graphs.XYZ] = (small[..., XYZ : XYZ + 3].transpose(2, 0, 1) - 0.5) * 0.96
    maps[graphs.XYZ_LOG_ERROR] = np.log(0.015)
    maps[graphs.MASK] = small[..., ALPHA] * 10 - 8
    maps[graphs.OUTLINE] = signed_distance(large[..., ALPHA]).reshape(64, 2, 64, 2).mean((1, 3))
    maps[graphs.OUTLINE_LOG_ERROR] = np.log(0.3)
    return maps[None]


@pytest.fixture(scope="module")
def rasteriser(demo):
    return Rasteriser(demo.mesh(0))


@pytest.fixture(scope="module")
def outlines(demo):
    return Outlines(demo.outlines)


def test_the_outline_corrects_the_scale_of_an_xyz_map(rasteriser, outlines, rng):
    pose = Rigid.from_parts(random_rotation(rng), np.array([0, 0, 5.0]))
    crop = CropCamera.from_silhouette(silhouette_rim(rasteriser, pose.rotation, 5))
    maps = maps_with_xyz_too_small(rasteriser, pose, crop)
    truth = pose.turned(crop.R_crop_camera)
    start = Rigid.from_parts(turned_by(rng, 15) @ truth.rotation, truth.translation * 1.05)
    focals = np.array([crop.focal])

    xyz_only = fit_points(Matches.from_maps(maps, focals), start[None, None], FROM_RETRIEVAL)
    fit = refine(maps, focals, np.array([0]), start[None, None], outlines, FROM_RETRIEVAL)

    depth = truth.translation[2]
    assert xyz_only[0].translation[2] / depth < 0.97
    assert fit.poses[0].translation[2] / depth == pytest.approx(1, abs=0.008)


def test_maps_with_nothing_in_them_give_a_finite_pose(outlines):
    maps = np.zeros((1, 7, 64, 64), np.float32)
    maps[:, graphs.MASK] = -6
    maps[:, graphs.OUTLINE] = -6
    start = Rigid.from_parts(look_along(np.ones(3)), np.array([0, 0, 5]))
    fit = refine(maps, np.array([8.0]), np.array([0]), start[None, None], outlines, FROM_RETRIEVAL)
    assert np.allclose(fit.poses[0].rows, start.rows)
    assert fit.evidence[0].visible == 0


def test_a_start_is_turned_to_the_equivalent_that_the_map_chose(rng):
    table = Axis(unit(rng.normal(size=3)), rng.normal(0, 0.05, 3)).turns(6)
    truth = Rigid.from_parts(random_rotation(rng), np.array([0, 0, 6]))
    points = rng.uniform(-0.3, 0.3, (1, 200, 3))
    matches = Matches.from_points(points, dehomogenise(truth.apply(points)), np.ones((1, 200)))
    look_alikes = truth @ Rigid.from_matrix(table)
    assert np.allclose(as_labelled(matches, look_alikes[None], [table]).rows, truth.rows)
