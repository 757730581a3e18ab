"""From trained networks to a finished bundle: graphs, codebook, checks and confidence."""

from typing import get_args

import numpy as np

from fs6d_edge.codebooks.codebook import DIMS, VIEWS, build_codebook
from fs6d_edge.codebooks.outlines import build_outlines
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.geometry import look_along
from fs6d_edge.core.graphs import Int8Form
from fs6d_edge.core.notes import Int8Check
from fs6d_edge.core.tables import DetectedConfidence, Portraits, TrackedConfidence
from fs6d_edge.evaluation.agreement import compare_precisions
from fs6d_edge.evaluation.self_test import INSTANCES, SelfTest, run_self_test
from fs6d_edge.evaluation.trial_frames import fitting_world, hard_frames, ordinary_frames
from fs6d_edge.evaluation.trials import Trial, run_tracking_trials, run_trials
from fs6d_edge.export.onnx_export import export_network
from fs6d_edge.export.precision import on_cpu
from fs6d_edge.export.stored_networks import load_network
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.synthesis.subject import Subject
from fs6d_edge.synthesis.templates import TEMPLATE_DISTANCE, render_template
from fs6d_edge.training.finishing.confidence_fit import fit_confidence
from fs6d_edge.training.finishing.encoding import as_encoder
from fs6d_edge.training.finishing.graph_checks import checked
from fs6d_edge.training.job import Trained
from fs6d_edge.training.loop.hardware import tune_process
from fs6d_edge.training.options import TRIAL_FRAMES
from fs6d_edge.training.photographs.pool import Photographs
from fs6d_edge.training.preparing.subjects import subjects_of
from fs6d_edge.training.progress import announce

# Of the trial frames, which are tried again in INT8.
_INT8_SHARE = 0.2
# An oblique line of sight, which shows three sides of a box.
_PORTRAIT_SIGHT = (0.6, 0.5, -0.6)


def with_networks(bundle: Bundle, networks: dict[str, Trained]) -> Bundle:
    """With the networks' graphs and records. A new rotation network brings the tables of views."""
    for name, trained in networks.items():
        announce(f"Exporting the {name} network")
        bundle = bundle.with_graphs(export_network(name, trained.net, bundle.bounds))
        bundle = bundle.with_notes(training=(*bundle.notes.training, trained.record))
    if "rotation" in networks:
        subjects = subjects_of(bundle)
        portraits = np.stack([_portrait(subject) for subject in subjects])
        bundle = with_codebook(bundle, VIEWS)
        bundle = bundle.with_table(build_outlines(subjects))
        bundle = bundle.with_table(Portraits(portraits))
    return bundle


def with_codebook(
    bundle: Bundle, views: int = VIEWS, dims: int = DIMS, distance: float = TEMPLATE_DISTANCE
) -> Bundle:
    """With a new codebook, from its own rotation network and meshes."""
    announce(f"Encoding {views} views of each object")
    encoder = as_encoder(load_network(bundle, "rotation"))
    meshes = [bundle.mesh(index) for index in range(len(bundle.parts))]
    return bundle.with_table(build_codebook(encoder, meshes, views, dims, distance))


def finish(
    bundle: Bundle, photographs: Photographs | None = None, trial_frames: int = TRIAL_FRAMES
) -> tuple[Bundle, SelfTest]:
    """Check the graphs, fit confidence to renders that training has not seen, and self-test."""
    announce("Checking the graphs against PyTorch, and fitting confidence")
    tune_process()
    subjects = subjects_of(bundle)
    world = fitting_world(subjects, trial_frames)
    bundle = checked(bundle, world, photographs)

    backend = on_cpu(bundle, "fp32")
    pipeline = Pipeline(bundle, backend)
    ordinary = run_trials(pipeline, subjects, ordinary_frames(world, trial_frames))
    detected = ordinary + run_trials(pipeline, subjects, hard_frames(world, trial_frames))
    tracked = run_tracking_trials(pipeline, subjects, detected)
    bundle = bundle.with_table(fit_confidence(detected, DetectedConfidence))
    bundle = bundle.with_table(fit_confidence(tracked, TrackedConfidence))

    int8_check = _check_int8(bundle, subjects, ordinary[: round(trial_frames * _INT8_SHARE)])

    announce("Testing on fresh renders")
    # A pipeline keeps the confidence that it was made with, so this needs a new one.
    test = self_test(Pipeline(bundle, backend), subjects, trial_frames)
    return bundle.with_notes(self_test=test.record, int8_check=int8_check), test


def self_test(pipeline: Pipeline, subjects: list[Subject], trial_frames: int) -> SelfTest:
    """The self-test that goes with so many trial frames. Its own frames are always the same."""
    return run_self_test(pipeline, subjects, INSTANCES * trial_frames // TRIAL_FRAMES)


def _check_int8(
    bundle: Bundle, subjects: list[Subject], trials: list[Trial]
) -> dict[Int8Form, Int8Check]:
    """How each form of INT8 does on the frames of `trials`, which were run in FP32."""
    scenes = [trial.scene for trial in trials]
    checks = {}
    for form in get_args(Int8Form):
        quantised = Pipeline(bundle, on_cpu(bundle, "int8", form))
        checks[form] = compare_precisions(trials, run_trials(quantised, subjects, scenes))
    return checks


def _portrait(subject: Subject) -> Array:
    """What the profilers paste into frames, so that they need no renderer."""
    return render_template(subject.mesh, look_along(np.array(_PORTRAIT_SIGHT)))
