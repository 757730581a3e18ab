"""Checking a backend's outputs against PyTorch's, which a bundle carries as its reference."""

import itertools
from collections.abc import Mapping

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import BackendError
from fs6d_edge.core.graphs import BATCH_SIZES, CODEBOOK_TENSORS, GRAPHS, TENSORS
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.runtime.backends.device import WARM_UP_RUNS
from fs6d_edge.runtime.pipeline import LOCATING, TRACKING

# Root-mean-square error over root-mean-square value.
TOLERANCES = {"fp32": 1e-3, "fp16": 2e-2, "int8": 0.2}
_BEST_DETECTIONS = 3


def check_parity(backend: Backend, reference: Mapping[str, Array]) -> dict[str, float]:
    """Each graph's worst output error, when run alone on the reference's inputs."""
    errors = {}
    for graph, spec in GRAPHS.items():
        inputs = [name for name in spec.inputs if name not in CODEBOOK_TENSORS]
        feeds = {n: reference[n].astype(TENSORS[n].dtype(backend.precision)) for n in inputs}
        found = backend.run((graph,), feeds, spec.outputs)
        errors[graph] = _checked(backend, f"The {graph} graph", _comparable(found, reference))
    return errors


def warm_up(backend: Backend, reference: Mapping[str, Array]) -> None:
    """Make every call that the pipeline can, until it is recorded, and check the recording."""
    for size, (graphs, wanted) in itertools.product(BATCH_SIZES, (LOCATING, TRACKING)):
        rows = np.arange(size) % len(reference["crops"])
        feeds = {name: reference[name][rows] for name in ("crops", "object_index")}
        for _ in range(WARM_UP_RUNS):
            backend.run(graphs, {name: array * 0 for name, array in feeds.items()}, wanted)
        maps = backend.run(graphs, feeds, wanted)["maps"]
        _checked(backend, f"A batch of {size}", [(maps, reference["maps"][rows])])
    for image in [reference["image"] * 0] * WARM_UP_RUNS + [reference["image"]]:
        found = backend.run(("detector",), {"image": image}, ("detections",))
    _checked(backend, "The recorded detector", _comparable(found, reference))


def _checked(backend: Backend, what: str, pairs: list[tuple[Array, Array]]) -> float:
    error, limit = float(np.max([_error(*pair) for pair in pairs])), TOLERANCES[backend.precision]
    if not error <= limit:
        raise BackendError(
            f"{what} on {backend.name} in {backend.precision} differs from PyTorch "
            f"by {error:.2g}, over {limit}. Try another precision or backend."
        )
    return error


def _comparable(
    found: dict[str, Array], reference: Mapping[str, Array]
) -> list[tuple[Array, Array]]:
    """Pairs of outputs, matched up where rounding may reorder near ties."""
    if "detections" in found:
        rows, best = found["detections"], reference["detections"][:_BEST_DETECTIONS]
        best = best[best[:, 0] >= best[0, 0] / 2]
        nearest = rows[np.abs(best[:, None] - rows).sum(-1).argmin(1)]
        return [(nearest[:, :2], best[:, :2]), (nearest[:, 2:], best[:, 2:])]
    pairs = [
        (found[name], reference[name])
        for name in found
        if name not in ("candidates", "template_maps")
    ]
    if "candidates" in found:
        crop, ours, theirs = np.nonzero(
            found["candidates"][:, :, None] == reference["candidates"][:, None]
        )
        # A symmetric object has many views that are as good, so they are judged by similarity.
        similarity, crops = reference["similarity"], np.arange(len(found["candidates"]))[:, None]
        picked = found["candidates"] % similarity.shape[1]
        pairs.append((similarity[crops, picked], similarity[crops, reference["candidates"]]))
        pairs.append((found["template_maps"][crop, ours], reference["template_maps"][crop, theirs]))
    return pairs


def _error(found: Array, expected: Array) -> float:
    return float(np.linalg.norm(found.astype(float) - expected) / (np.linalg.norm(expected) + 1e-6))
