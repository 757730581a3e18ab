from dataclasses import replace

import numpy as np

from fs6d_edge import PoseEstimator
from fs6d_edge.backends import open_backend
from fs6d_edge.codebooks.codebook import compress
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import GRAPHS
from fs6d_edge.synthesis.templates import render_templates


def test_pca_keeps_what_has_few_dimensions():
    rng = np.random.default_rng(0)
    maps = rng.normal(size=(200, 6)) @ rng.normal(size=(6, 64)) + 3
    codes, basis, mean = compress(maps, 6)
    assert np.allclose(codes @ basis + mean, maps)


def test_a_codebook_has_4000_views_in_under_2_mb(demo):
    codebook = demo.codebook.tensors()
    assert codebook["codebook_vectors"].shape[1] == 4000
    assert sum(array.nbytes for array in codebook.values()) < 2e6


def test_a_new_view_retrieves_a_neighbour_and_its_map(demo):
    crops, R = next(render_templates(demo.mesh(0), 8))
    feeds = {"crops": crops, "object_index": np.zeros(8, np.int32)}
    out = open_backend(demo, "cpu").run(["retrieval"], feeds, GRAPHS["retrieval"].outputs)
    found = demo.codebook.rotations[0, out["candidates"][:, 0]]
    assert (found[:, 2] * R[:, 2]).sum(1).min() > np.cos(np.radians(8))
    assert (out["query_map"] * out["template_maps"][:, 0]).sum(1).mean() > 0.7


def test_rebuilding_keeps_the_graphs_the_poses_and_ranges_from_photographs(
    cli, tmp_path, demo, camera, clip, estimator
):
    records = tuple(replace(record, real_frames=50) for record in demo.notes.training)
    demo.with_notes(training=records).save(tmp_path / "tuned.fs6d")
    done = cli(
        "codebook",
        "tuned.fs6d",
        "--views",
        500,
        "--dims",
        32,
        "-o",
        "small.fs6d",
        "--trial-frames",
        60,
    )
    assert done.stdout.splitlines()[-1].split()[:3] == ["demo", "500", "32"]
    small = Bundle.load(tmp_path / "small.fs6d")
    assert all(small.graph(name) == demo.graph(name) for name in GRAPHS)
    assert small.notes.activation_ranges == demo.notes.activation_ranges
    (found,), (expected,) = (
        PoseEstimator(small.source, camera).estimate(clip[0]),
        estimator.estimate(clip[0]),
    )
    assert np.allclose(found.T_camera_object, expected.T_camera_object, atol=0.01)
