"""From trained networks to a finished bundle: graphs, codebook, checks and calibration."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from fs6d_edge.codebooks.codebook import DIMS, VIEWS, build_codebook
from fs6d_edge.codebooks.outlines import build_outlines
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.detection_frame import reduce_for_detector
from fs6d_edge.core.geometry import look_along
from fs6d_edge.core.graphs import GRAPHS, MOST_CROPS, Form
from fs6d_edge.evaluation.self_test import compare, summarise
from fs6d_edge.evaluation.trials import (
    Trial,
    random_frame,
    random_frames,
    run_tracking_trials,
    run_trials,
)
from fs6d_edge.export.graph_modules import NETWORKS
from fs6d_edge.export.onnx_export import export_network
from fs6d_edge.export.parity import check_parity
from fs6d_edge.export.precision import on_cpu
from fs6d_edge.export.ranges import record_ranges
from fs6d_edge.export.reference import load_network, torch_outputs, with_reference
from fs6d_edge.runtime.confidence import Judge
from fs6d_edge.runtime.estimate import DETECTED_FEATURES, FIT_FEATURES
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.synthesis.crops import Photo, photo_crop, rendered_crop
from fs6d_edge.synthesis.rasteriser import Rasteriser
from fs6d_edge.synthesis.templates import TEMPLATE_DISTANCE, template_crop
from fs6d_edge.synthesis.world import Subject, World
from fs6d_edge.training.calibration import calibrate
from fs6d_edge.training.encoding import as_encoder
from fs6d_edge.training.hardware import tune_process
from fs6d_edge.training.job import Trained
from fs6d_edge.training.loop import console
from fs6d_edge.training.subjects import subjects_of

TRIAL_FRAMES = 400
_CHECKED_BATCHES, _INT8_SHARE = 6, 0.2


def with_networks(bundle: Bundle, networks: dict[str, Trained]) -> Bundle:
    history = bundle.notes.get("training", [])
    for name, trained in networks.items():
        console.print(f"Exporting the {name} network")
        bundle = bundle.with_graphs(export_network(name, trained.net, len(bundle.parts)))
        history = [*history, {"network": name} | trained.record]
    if "rotation" in networks:
        subjects = subjects_of(bundle)
        bundle = with_codebook(bundle).with_arrays("outlines", build_outlines(subjects))
        bundle = bundle.with_arrays(
            "portraits", {"crops": np.stack([_portrait(s) for s in subjects])}
        )
    return bundle.with_notes(training=history)


def with_codebook(
    bundle: Bundle, views: int = VIEWS, dims: int = DIMS, distance: float = TEMPLATE_DISTANCE
) -> Bundle:
    console.print(f"Encoding {views} views of each object")
    encoder = as_encoder(load_network(bundle, "rotation"))
    meshes = [bundle.mesh(index) for index in range(len(bundle.parts))]
    return bundle.with_arrays("codebook", build_codebook(encoder, meshes, views, dims, distance))


def finish(
    bundle: Bundle, photos: Sequence[Photo] = (), frames: int = TRIAL_FRAMES
) -> tuple[Bundle, list[Trial]]:
    """Check the graphs, then calibrate and test on renders that training has not seen."""
    console.print("Checking the graphs against PyTorch, and calibrating confidence")
    tune_process()
    subjects = subjects_of(bundle)
    world = World(subjects, max(40, frames // len(subjects)), seed=1)
    bundle = _checked(bundle, world, photos)
    pipeline, scenes = Pipeline(bundle, on_cpu(bundle, "fp32")), random_frames(world, frames)
    trials = run_trials(pipeline, subjects, scenes)
    tracked = run_tracking_trials(pipeline, subjects, trials)
    bundle = bundle.with_arrays("calibration/detected", vars(calibrate(trials, DETECTED_FEATURES)))
    bundle = bundle.with_arrays("calibration/tracked", vars(calibrate(tracked, FIT_FEATURES)))
    few, int8 = round(frames * _INT8_SHARE), {}
    for form in get_args(Form):
        quantised = Pipeline(bundle, on_cpu(bundle, "int8", form))
        int8[form] = compare(trials[:few], run_trials(quantised, subjects, scenes[:few]))
    summary = summarise(trials, subjects, Judge(bundle))
    return bundle.with_notes(self_test=summary, int8_check=int8), trials


def _portrait(subject: Subject) -> Array:
    """What the profilers paste into frames, so that they need no renderer."""
    return template_crop(Rasteriser(subject.mesh), 0, look_along(np.array([0.6, 0.5, -0.6]))).image


def _checked(bundle: Bundle, world: World, photos: Sequence[Photo]) -> Bundle:
    rng, codebook = np.random.default_rng(2), bundle.arrays("codebook")
    networks = {name: load_network(bundle, name) for name in NETWORKS}
    # The stored reference is rendered, so that a bundle holds none of the user's photographs.
    bundle = with_reference(bundle, networks, _inputs(world, rng, 2, ()))
    cases = [
        torch_outputs(networks, codebook, _inputs(world, rng, MOST_CROPS, photos))
        for _ in range(_CHECKED_BATCHES)
    ]
    ranges = {name: record_ranges(name, bundle.graph(name), cases) for name in GRAPHS}
    backends = [on_cpu(bundle, "fp32"), on_cpu(bundle, "fp16")]
    parity = {
        b.precision: max(max(check_parity(b, case).values()) for case in cases) for b in backends
    }
    return bundle.with_notes(activation_ranges=ranges, parity=parity)


def _inputs(
    world: World, rng: np.random.Generator, count: int, photos: Sequence[Photo]
) -> dict[str, Array]:
    indices = rng.integers(len(world.subjects), size=count).tolist()
    crops = [
        photo_crop(world, rng, photos[int(rng.integers(len(photos)))])
        if photos and n % 2
        else rendered_crop(world, rng, index)
        for n, index in enumerate(indices)
    ]
    return {
        "image": reduce_for_detector(random_frame(world, rng, indices[:1] * 3).image)[None],
        "crops": np.stack([crop.image for crop in crops]),
        "object_index": np.array([crop.index for crop in crops], np.int32),
    }
