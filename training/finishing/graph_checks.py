"""A bundle's graphs run on sample pictures: its reference, its INT8 ranges and its parity."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from torch import nn

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import GRAPHS, MASK, MOST_CROPS, Precision
from fs6d_edge.evaluation.trial_frames import random_frame
from fs6d_edge.export.graph_modules import NETWORKS
from fs6d_edge.export.parity import check_parity
from fs6d_edge.export.precision import on_cpu
from fs6d_edge.export.ranges import record_ranges
from fs6d_edge.export.reference import torch_outputs, with_reference
from fs6d_edge.export.stored_networks import load_network
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.synthesis.tracing.streams import Real, crop_batches
from fs6d_edge.synthesis.world import World
from fs6d_edge.training.photographs.pool import Photographs
from fs6d_edge.training.photographs.sources import real_crops

# Of crops, each with one frame, on which ranges and parity are measured.
SAMPLE_BATCHES = 6
_PRINTS = 24
_REFERENCE_CROPS = 2
_INSTANCES_A_FRAME = 3
_SEED = 2
# In judging a mask, a wrong pixel costs this many right ones.
_WRONG_PIXEL_COST = 2


def checked(bundle: Bundle, world: World, photographs: Photographs | None) -> Bundle:
    """The bundle with its reference and activation ranges. Raises if a graph fails parity."""
    codebook = bundle.codebook.tensors()
    networks = {name: load_network(bundle, name) for name in NETWORKS}
    stock = Stock(world.subjects, _PRINTS, "cpu")
    # The stored reference is rendered, so that a bundle holds none of the user's photographs.
    rendered = next(_inputs(bundle, world, stock, None))
    bundle = with_reference(bundle, networks, _best_understood(networks, codebook, rendered))

    real = real_crops(photographs, stock) if photographs else None
    batches = islice(_inputs(bundle, world, stock, real), SAMPLE_BATCHES)
    cases = [torch_outputs(networks, codebook, inputs) for inputs in batches]
    if bundle.is_fine_tuned and bundle.notes.activation_ranges and not photographs:
        # Its own were measured on photographs, which are not to hand, and its graphs are the same.
        ranges = bundle.notes.activation_ranges
    else:
        ranges = {name: record_ranges(name, bundle.graph(name), cases) for name in GRAPHS}
    parity = {
        "fp32": _worst_error(bundle, "fp32", cases),
        "fp16": _worst_error(bundle, "fp16", cases),
    }
    return bundle.with_notes(activation_ranges=ranges, parity=parity)


def _worst_error(bundle: Bundle, precision: Precision, cases: list[dict[str, Array]]) -> float:
    backend = on_cpu(bundle, precision)
    return max(max(check_parity(backend, case).values()) for case in cases)


def _best_understood(
    networks: dict[str, nn.Module], codebook: dict[str, Array], inputs: dict[str, Array]
) -> dict[str, Array]:
    """The crops whose masks the network gets most nearly right, where rounding matters least."""
    masks = torch_outputs(networks, codebook, inputs)["maps"][:, MASK] > 0
    truths = inputs["visible"] > 0.5
    right = (masks & truths).sum((1, 2))
    wrong = (masks != truths).sum((1, 2))
    agreement = right - _WRONG_PIXEL_COST * wrong
    best = np.argsort(-agreement)[:_REFERENCE_CROPS]
    return inputs | {name: inputs[name][best] for name in ("crops", "object_index")}


def _inputs(
    bundle: Bundle, world: World, stock: Stock, real: Real | None
) -> Iterator[dict[str, Array]]:
    """The graphs' inputs, and where each crop shows its object."""
    rng = np.random.default_rng(_SEED)
    for batch in crop_batches(stock, MOST_CROPS, seed=_SEED, real=real, uses=1):
        objects = batch["object"].numpy()
        frame = random_frame(world, rng, [int(objects[0])] * _INSTANCES_A_FRAME)
        yield {
            "image": bundle.detector_scale.reduce(frame.image, frame.K[0, 0])[None],
            "crops": batch["image"].numpy(),
            "object_index": objects,
            "visible": batch["visible"].numpy(),
        }
