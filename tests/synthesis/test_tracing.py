"""The ray tracer's labels against geometry and the rasteriser, and its scenes against physics."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import warp as wp

from fs6d_edge.core.crop import TYPICAL_DEPTH, CropCamera, pixel_centres
from fs6d_edge.core.geometry import dehomogenise
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.meshes.rasteriser import ALPHA, Rasteriser
from fs6d_edge.synthesis.tracing import (
    chance,
    crops,
    layout,
    outlines,
    panoramas,
    sensor,
    shading,
    windows,
)
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.synthesis.tracing.maths import COVER
from fs6d_edge.synthesis.tracing.ring import Ring
from fs6d_edge.synthesis.tracing.streams import crop_batches
from fs6d_edge.synthesis.tracing.tiles import TILE_SIDE, TileTracer, empty_tiles, label_tiles
from fs6d_edge.synthesis.tracing.tracer import Tracer
from fs6d_edge.training.preparing.colours import with_colour


def as_numpy(batch):
    return {name: array.numpy() for name, array in batch.items()}


def outline_distances(labels):
    return (labels[..., outlines.DISTANCE] / 255 - 0.5) * 2 * outlines.REACH_PX


@pytest.fixture(scope="module")
def batch(stock):
    return as_numpy(next(crop_batches(stock, 64, seed=1)))


def laid_out(stock, count):
    tracer = Tracer(stock, count, 8, 8)
    records = wp.empty(count, layout.Tile, "cpu")
    stock.launch(layout.lay_out_tiles, count, stock.library, 0, 8, tracer.scenes, records)
    return tracer.scenes, records.numpy()


@wp.kernel
def draw_twice(draws: wp.array[wp.vec3]):
    state = wp.rand_init(0)
    draws[0] = chance.uniform_vector(state)
    draws[1] = chance.normal_vector(state)
    draws[2] = chance.normal_vector(state)


def test_each_draw_advances_the_random_state():
    draws = wp.zeros(3, wp.vec3, "cpu")
    wp.launch(draw_twice, 1, [draws], device="cpu")
    assert len(np.unique(draws.numpy())) == 9


def test_a_crops_points_project_onto_their_own_pixels_and_fill_its_outline(batch):
    """A pinhole's focal length is not among the labels, so it is fitted."""
    checked = 0
    labels = zip(batch["R"], batch["translation"], batch["xyz"], batch["outline"], strict=True)
    for rotation, code, xyz, outline in labels:
        inside = outline > 2
        if inside.sum() < 200:
            continue
        turned = xyz[inside] @ rotation.T
        scale = np.exp(code[2]) * TYPICAL_DEPTH
        focals = np.geomspace(1.5, 40, 400)[:, None, None]
        projected = (turned[:, :2] + code[:2] * scale) / (turned[:, 2:] / focals + scale)
        errors = np.abs(projected - pixel_centres(64)[inside]).mean((1, 2)) * 64
        assert errors.min() < 0.25
        checked += 1
    assert checked > 50
    assert (batch["outline"][batch["visible"] > 0.9] > -0.3).all()


def test_a_tiles_silhouette_is_the_rasterisers(stock):
    tiles = empty_tiles(12, "cpu")
    TileTracer(stock, 12).fill(tiles, slice(0, 12), seed=3)
    rasteriser = Rasteriser(stock.subjects[0].mesh)
    for record, labels in zip(tiles.records.numpy(), tiles.labels.numpy(), strict=True):
        part, rotation, translation, visible = record["sighting"]
        if visible:
            K = CropCamera(np.eye(3), record["focal_px"] * 2 / TILE_SIDE).as_matrix(TILE_SIDE)
            pose = Rigid.from_parts(rotation, translation)
            theirs = rasteriser.gbuffer(pose, K, TILE_SIDE)[..., ALPHA] / 255
            ours = np.clip(outline_distances(labels) + 0.5, 0, 1)
            assert part == 0
            assert ours.sum() == pytest.approx(theirs.sum(), rel=0.005)
            assert np.abs(ours - theirs).sum() < 0.015 * theirs.sum()


def test_the_outline_label_is_the_distance_to_a_circle(stock, rng):
    centre = rng.uniform(60, 80, 2)
    radius = rng.uniform(20, 50)
    truth = radius - np.linalg.norm(np.indices((TILE_SIDE,) * 2).T - centre, axis=-1)
    geometry = np.zeros((1, TILE_SIDE, TILE_SIDE, 4), np.float32)
    geometry[..., COVER] = np.clip(truth + 0.5, 0, 1)
    labels = empty_tiles(1, "cpu").labels
    label_tiles(stock, stock.array(geometry, wp.vec4), labels)
    found = outline_distances(labels.numpy()[0])
    assert np.abs(found - truth)[np.abs(truth) < 6].mean() < 0.1
    assert abs((found - truth)[np.abs(truth) < 1].mean()) < 0.03


def test_some_crops_are_grey_some_hidden_and_some_empty(batch):
    grey = np.ptp(batch["image"].astype(int), axis=-1).max((1, 2)) == 0
    whole = (batch["outline"] > 0).sum((1, 2))
    shown = batch["visible"].sum((1, 2))[whole > 0] / whole[whole > 0]
    assert 0.08 < grey.mean() < 0.35
    assert 0.15 < (shown < 0.8).mean() < 0.6
    assert 0 < (whole == 0).mean() < 0.2


def test_bodies_rest_on_the_floor_or_touch_without_entering_each_other(stock):
    scenes, _ = laid_out(stock, 200)
    mesh = stock.subjects[0].mesh
    corners = mesh.vertices[mesh.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    hulls = stock.library.hulls.numpy()
    lowest = []
    gaps = []
    for stage, bodies in zip(scenes.stages.numpy(), scenes.bodies.numpy(), strict=True):
        first = bodies[0]
        for body in bodies[1 : stage["bodies"]]:
            points = hulls[body["shape"]] @ body["rotation"].T * body["scale"] + body["centre"]
            lowest.append(points[:, 2].min())
            if first["shape"] == 0:  # the demo object is convex
                local = (points - first["centre"]) @ first["rotation"]
                gaps.append(((local[:, None] - corners[:, 0]) * normals).sum(-1).max(1).min())
    assert min(lowest) > -1e-3
    assert 0.5 < np.mean(np.abs(lowest) < 1e-3) < 0.95
    assert np.mean(np.less(gaps, -0.01)) < 0.01
    assert np.mean(np.abs(gaps) < 0.02) > 0.03


def test_a_body_casts_a_shadow_on_the_floor(stock):
    tracer = Tracer(stock, 1, 64, 8)
    records = wp.empty(1, layout.Tile, "cpu")
    stock.launch(layout.lay_out_tiles, 1, stock.library, 1, 64, tracer.scenes, records)
    stage = tracer.scenes.stages.numpy()
    stage["eye"] = 0, 0, 8
    stage["pixel_to_world"] = [[1, 0, -31.5], [0, -1, 31.5], [0, 0, -100]]
    stage["sun"] = -0.8, 0, 0.6
    stage["sun_light"] = stage["floor_colour"] = 1
    stage["sky_light"] = stage["fill_light"] = stage["sun_size"] = 0.05
    stage["floor_printed"] = 0
    stage["floor_radius"] = 20
    stage["bodies"] = 1
    tracer.scenes.bodies.numpy()[0, 0]["centre"] = 0, 0, 0.9
    pictures = wp.zeros((1, 64, 64), wp.vec4ub, "cpu")
    tracer.trace(pictures)
    green_across_middle = pictures.numpy()[0, 32, :, 1]
    sunny_side = green_across_middle[17]
    far_side = green_across_middle[46]
    assert far_side < 0.6 * sunny_side


def test_a_part_with_an_up_axis_mostly_stands(stock):
    standing = Stock([replace(stock.subjects[0], up=(0, 0, 1))], 4, "cpu")
    _, records = laid_out(standing, 200)
    ups = records["sighting"]["rotation"][..., 2]
    assert 0.75 < ((ups[:, 1] < 0) & (ups[:, 2] < 0.15)).mean() < 0.97


@pytest.mark.parametrize(("colour", "metal_share"), [("metal", 1), ("#2040e0", 0)])
def test_a_stated_finish_is_the_one_that_is_drawn(stock, colour, metal_share):
    painted = Stock([with_colour(stock.subjects[0], colour)], 4, "cpu")
    scenes, records = laid_out(painted, 100)
    finishes = scenes.finishes.numpy()[records["sighting"]["visible"] > 0, 0]
    assert finishes["is_metal"].mean() == metal_share
    batch = as_numpy(next(crop_batches(painted, 16, 0)))
    red, _, blue = batch["image"][:, ::2, ::2][batch["visible"] > 0.9].mean(0)
    assert (blue > 1.5 * red) == (colour != "metal")


def test_a_panoramas_sightings_say_where_and_how_much_of_each_part_shows(stock):
    store = panoramas.empty_panoramas(4, stock)
    tracer = panoramas.PanoramaTracer(stock, 4, 384.0)
    tracer.fill(store, slice(0, 4), seed=2)
    owners = tracer._tracer.sights.numpy()["nearest"]["slot"]
    errors = []
    for owner, K, sightings in zip(
        owners, store.intrinsics.numpy(), store.sightings.numpy(), strict=False
    ):
        for slot, (_, rotation, translation, visible) in enumerate(sightings):
            if visible > 0:
                points = stock.subjects[0].mesh.vertices @ rotation.T + translation
                pixels = dehomogenise(points @ K.T)
                if pixels.min() > 0 and pixels.max() < panoramas.PANORAMA_SIDE - 1:
                    area = cv2.contourArea(cv2.convexHull(pixels))
                    errors.append(abs((owner == slot).sum() / area - visible))
    assert len(errors) > 5
    assert max(errors) < 0.1


def test_a_ring_makes_one_picture_for_so_many_uses():
    ring = Ring(capacity=64, chunk=4, uses=8, rng=np.random.default_rng(0))
    filled = np.zeros(64, int)
    for _ in range(400):
        for rows in ring.stale(8):
            filled[rows] += 1
        assert filled[ring.draw(8)].all()
    assert filled.sum() == pytest.approx(400, abs=32)
    assert np.ptp(filled) <= 1


@pytest.mark.parametrize("module", [layout, shading, outlines, sensor, crops, panoramas, windows])
def test_the_kernels_compile_for_a_gpu(module):
    """For an Orin's architecture. Nothing is run, and Warp's cache answers for unchanged source."""
    (ptx,) = wp.compile_aot_module(module, arch=87, use_ptx=True)
    assert ".entry" in ptx.read_text()


def test_only_a_printed_part_has_impostors_and_they_are_labelled_absent(stock):
    scenes, records = laid_out(stock, 400)
    is_impostor = scenes.bodies.numpy()["shape"][:, 0] > stock.library.clutter
    assert 0.05 < is_impostor.mean() < 0.15
    assert not records["sighting"]["visible"][is_impostor].any()
    plain = Stock([with_colour(stock.subjects[0], "red")], 4, "cpu")
    assert len(plain.library.shapes) == 1 + plain.library.clutter


def test_the_detector_sees_impostors_too_and_they_are_not_sightings(stock):
    count = 200
    scenes = Tracer(stock, count, 8, panoramas.SLOTS).scenes
    sightings = wp.empty((count, panoramas.SLOTS), layout.Sighting, "cpu")
    inputs = [stock.library, 0, panoramas.PANORAMA_SIDE, 384.0, scenes, sightings]
    stock.launch(layout.lay_out_panoramas, count, *inputs)
    is_impostor = scenes.bodies.numpy()["shape"][:, 0] > stock.library.clutter
    assert 0.2 < is_impostor.mean() < 0.4
    assert not sightings.numpy()["visible"][is_impostor, 0].any()
