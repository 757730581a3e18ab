"""Codebooks: their size, what they retrieve, and rebuilding them."""

from dataclasses import replace

import numpy as np

from fs6d_edge import PoseEstimator
from fs6d_edge.backends import open_backend
from fs6d_edge.codebooks.codebook import compress
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import GRAPHS
from fs6d_edge.evaluation.failures import Failures
from fs6d_edge.evaluation.self_test import SelfTest
from fs6d_edge.evaluation.trial_frames import fitting_world
from fs6d_edge.synthesis.templates import render_templates
from fs6d_edge.training.finishing import assembly, graph_checks
from fs6d_edge.training.preparing.subjects import subjects_of


def test_pca_keeps_what_has_few_dimensions():
    rng = np.random.default_rng(0)
    maps = rng.normal(size=(200, 6)) @ rng.normal(size=(6, 64)) + 3
    codes, basis, mean = compress(maps, 6)
    assert np.allclose(codes @ basis + mean, maps)


def test_a_codebook_has_4000_views_in_under_2_mb(demo):
    _, views, _ = demo.codebook.vectors.shape
    assert views == 4000
    assert demo.codebook.bytes < 2e6


def test_a_new_view_retrieves_a_neighbour_and_its_map(demo):
    crops, rotations = next(render_templates(demo.mesh(0), 8))
    feeds = {"crops": crops, "object_index": np.zeros(8, np.int32)}
    outputs = open_backend(demo, "cpu").run(["retrieval"], feeds, GRAPHS["retrieval"].outputs)
    retrieved = demo.codebook.rotations[0, outputs["candidates"][:, 0]]
    # A rotation's last row is the line of sight.
    sight_cosines = (retrieved[:, 2] * rotations[:, 2]).sum(1)
    assert sight_cosines.min() > np.cos(np.radians(8))
    cell_cosines = (outputs["query_map"] * outputs["template_maps"][:, 0]).sum(1)
    assert cell_cosines.mean() > 0.7


def finish_without_trials(bundle, trial_frames):
    """Checks the graphs, and keeps the old self-test. Onboarding's tests run the slow trials."""
    world = fitting_world(subjects_of(bundle), trial_frames)
    passed = SelfTest(bundle.notes.self_test, unlearnt=[], failures=Failures(bundle.parts))
    return graph_checks.checked(bundle, world, photographs=None), passed


def test_rebuilding_keeps_the_graphs_the_poses_and_ranges_from_photographs(
    cli_here, tmp_path, demo, camera, clip, estimator, monkeypatch
):
    monkeypatch.setattr(graph_checks, "SAMPLE_BATCHES", 1)
    monkeypatch.setattr(assembly, "finish", finish_without_trials)
    records = tuple(replace(record, real_frames=50) for record in demo.notes.training)
    demo.with_notes(training=records).save(tmp_path / "tuned.fs6d")

    sizes = ("--views", 300, "--dims", 32, "--trial-frames", 40)
    done = cli_here("codebook", "tuned.fs6d", *sizes, "-o", "small.fs6d")

    assert done.stdout.splitlines()[-1].split()[:3] == ["demo", "300", "32"]
    assert "Wrote small.fs6d" in done.stderr
    small = Bundle.load(tmp_path / "small.fs6d")
    assert all(small.graph(name) == demo.graph(name) for name in GRAPHS)
    assert small.notes.activation_ranges == demo.notes.activation_ranges
    (found,) = PoseEstimator(small.source, camera, backend="cpu").estimate(clip[0])
    (expected,) = estimator.estimate(clip[0])
    assert np.allclose(found.T_camera_object, expected.T_camera_object, atol=0.01)
