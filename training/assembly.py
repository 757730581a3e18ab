"""From trained networks to a finished bundle: graphs, codebook, checks and calibration."""

from collections.abc import Sequence

import numpy as np

from fs6d_edge.codebooks.codebook import DIMS, VIEWS, blank_codebook, build_codebook
from fs6d_edge.codebooks.outlines import build_outlines
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.detection_frame import reduce_for_detector
from fs6d_edge.core.graphs import GRAPHS, MOST_CROPS, Precision
from fs6d_edge.evaluation.self_test import summarise
from fs6d_edge.evaluation.trials import Trial, random_frame, run_trials
from fs6d_edge.export.graph_modules import NETWORKS
from fs6d_edge.export.onnx_export import export_network
from fs6d_edge.export.parity import check_parity
from fs6d_edge.export.precision import graphs_at
from fs6d_edge.export.ranges import record_ranges
from fs6d_edge.export.reference import load_network, torch_outputs, with_reference
from fs6d_edge.runtime.backends.onnx_cpu import OnnxCpuBackend
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.synthesis.crops import Photo, photo_crop, rendered_crop
from fs6d_edge.synthesis.world import World
from fs6d_edge.training.calibration import calibrate
from fs6d_edge.training.hardware import tune_process
from fs6d_edge.training.job import Trained
from fs6d_edge.training.loop import console
from fs6d_edge.training.subjects import subjects_of

TRIAL_FRAMES = 400
_CHECKED_BATCHES = 6


def with_networks(bundle: Bundle, networks: dict[str, Trained]) -> Bundle:
    history = bundle.notes.get("training", [])
    for name, trained in networks.items():
        console.print(f"Exporting the {name} network")
        bundle = bundle.with_graphs(export_network(name, trained.net, len(bundle.parts)))
        history = [*history, {"network": name} | trained.record]
    if "rotation" in networks:
        bundle = with_codebook(bundle).with_arrays("outlines", build_outlines(subjects_of(bundle)))
    return bundle.with_notes(training=history)


def with_codebook(bundle: Bundle, views: int = VIEWS, dims: int = DIMS) -> Bundle:
    console.print(f"Encoding {views} views of each object")
    encoder = _on_cpu(bundle, "fp32", blank_codebook(len(bundle.parts)))
    meshes = [bundle.mesh(index) for index in range(len(bundle.parts))]
    return bundle.with_arrays("codebook", build_codebook(encoder, meshes, views, dims))


def finish(
    bundle: Bundle, photos: Sequence[Photo] = (), frames: int = TRIAL_FRAMES
) -> tuple[Bundle, list[Trial]]:
    """Check the graphs, then calibrate and test on renders that training has not seen."""
    console.print("Checking the graphs against PyTorch, and calibrating confidence")
    tune_process()
    subjects = subjects_of(bundle)
    world = World(subjects, max(40, frames // len(subjects)), seed=1)
    bundle = _checked(bundle, world, photos)
    trials = run_trials(
        Pipeline(bundle, _on_cpu(bundle, "fp32", bundle.arrays("codebook"))), world, frames
    )
    calibration = calibrate(trials)
    bundle = bundle.with_arrays("calibration", vars(calibration))
    return bundle.with_notes(self_test=summarise(trials, subjects, calibration)), trials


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
    backends = [_on_cpu(bundle, precision, codebook) for precision in ("fp32", "fp16")]  # type: ignore[arg-type]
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


def _on_cpu(bundle: Bundle, precision: Precision, codebook: dict[str, Array]) -> OnnxCpuBackend:
    return OnnxCpuBackend(graphs_at(bundle, precision), precision, codebook)
