"""Checking a backend's outputs against PyTorch's, which a bundle carries as its reference."""

from collections.abc import Mapping

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import BackendError
from fs6d_edge.core.graphs import CODEBOOK_TENSORS, GRAPHS, TENSORS
from fs6d_edge.runtime.backends.base import Backend

# Root-mean-square error over root-mean-square value.
TOLERANCES = {"fp32": 1e-3, "fp16": 2e-2}
_BEST_DETECTIONS = 3


def check_parity(backend: Backend, reference: Mapping[str, Array]) -> dict[str, float]:
    """Each graph's worst output error, when run alone on the reference's inputs."""
    errors = {}
    for graph, spec in GRAPHS.items():
        inputs = [name for name in spec.inputs if name not in CODEBOOK_TENSORS]
        feeds = {
            name: reference[name].astype(TENSORS[name].dtype(backend.precision)) for name in inputs
        }
        found = backend.run((graph,), feeds, spec.outputs)
        errors[graph] = float(np.max([_error(a, b) for a, b in _comparable(found, reference)]))
        if not errors[graph] <= TOLERANCES[backend.precision]:
            raise BackendError(
                f"The {graph} graph on {backend.name} in {backend.precision} differs from PyTorch "
                f"by {errors[graph]:.2g}, over {TOLERANCES[backend.precision]}. "
                "Try another precision or backend."
            )
    return errors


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
