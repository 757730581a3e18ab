"""Checking a backend's outputs against PyTorch's, which a bundle carries as its reference."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fs6d_edge.core.errors import BackendError
from fs6d_edge.core.graphs import BATCH_SIZES, CODEBOOK_TENSORS, GRAPHS, TENSORS
from fs6d_edge.export.output_errors import Tensors, chain_errors, output_errors
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.runtime.backends.device import WARM_UP_RUNS
from fs6d_edge.runtime.pipeline import LOCATING, TRACKING, Call


class Limit(NamedTuple):
    """How large one measure may be in each precision."""

    unit: str
    fp32: float
    fp16: float
    int8: float


# Against the worst sound result of three trained bundles, on 21 sets of inputs each, the limits of
# FP32 and FP16 leave a factor of ten, for a GPU's other order of summing. Those of INT8 leave about
# two, and 1.3 for the maps' position. Template maps, turns and their scores come from no quantised
# layer, and keep FP16's limits.
LIMITS = {
    "boxes": Limit("of a side", 0.001, 0.01, 0.08),
    "box scores": Limit("in probability", 0.002, 0.02, 0.08),
    "viewpoint": Limit("of its length", 0.002, 0.015, 0.11),
    "candidates": Limit("in similarity", 0.001, 0.005, 0.05),
    "query map": Limit("of a cell's length", 0.001, 0.015, 0.13),
    "query map's gain": Limit("of itself", 0.001, 0.015, 0.2),
    "template maps": Limit("of a cell's length", 0.001, 0.005, 0.005),
    "turns": Limit("degrees", 0.05, 1.0, 1.0),
    "turns' scores": Limit("in logits", 0.002, 0.03, 0.03),
    "xyz": Limit("diameters", 0.0006, 0.004, 0.06),
    "xyz's error": Limit("in its log", 0.003, 0.03, 0.3),
    "mask": Limit("in logits", 0.005, 0.1, 0.8),
    "outline": Limit("pixels", 0.005, 0.1, 1.2),
    "outline's error": Limit("in its log", 0.002, 0.03, 0.4),
    "maps' gain": Limit("of itself", 0.002, 0.02, 0.25),
    "maps' position": Limit("map pixels", 0.03, 0.1, 0.65),
    "translation": Limit("of its code", 0.002, 0.005, 0.05),
    "chained turns": Limit("degrees", 0.2, 2.0, 45.0),
    "chained scores": Limit("in logits", 0.005, 0.1, 1.0),
}


@dataclass(frozen=True)
class Deviation:
    """One measure of how far a graph's outputs are from PyTorch's."""

    measure: str  # a key of LIMITS
    error: float
    limit: float

    @property
    def share(self) -> float:
        """Of the limit. Over 1 fails."""
        return self.error / self.limit

    def __str__(self) -> str:
        unit = LIMITS[self.measure].unit
        return f"{self.measure} by {self.error:.2g} {unit} (limit {self.limit})"


def check_parity(backend: Backend, reference: Tensors) -> dict[str, float]:
    """Each graph's worst error as a share of its limit. Raises if any is over the limit."""
    return {
        graph: max(deviation.share for deviation in deviations)
        for graph, deviations in measure_parity(backend, reference).items()
    }


def measure_parity(backend: Backend, reference: Tensors) -> dict[str, list[Deviation]]:
    """Every measure of each graph, run alone on the reference's inputs. Raises as check_parity."""
    return {graph: check_graph(backend, graph, reference) for graph in GRAPHS}


def check_graph(backend: Backend, graph: str, reference: Tensors) -> list[Deviation]:
    """Every measure of one graph. Raises if any is over its limit."""
    feeds = {
        name: reference[name].astype(TENSORS[name].dtype(backend.precision))
        for name in GRAPHS[graph].inputs
        if name not in CODEBOOK_TENSORS
    }
    found = backend.run((graph,), feeds, GRAPHS[graph].outputs)
    return _judged(backend, f"The {graph} graph", output_errors(graph, found, reference))


def warm_up(backend: Backend, reference: Tensors) -> None:
    """Make every call that the pipeline can, until it is recorded, and check the recording."""
    for size in BATCH_SIZES:
        for call in (LOCATING, TRACKING):
            _warm_up_call(backend, reference, call, size)
    blank = {"image": np.zeros_like(reference["image"])}
    for _ in range(WARM_UP_RUNS):
        backend.run(("detector",), blank, ("detections",))
    check_graph(backend, "detector", reference)


def _warm_up_call(backend: Backend, reference: Tensors, call: Call, size: int) -> None:
    # Enough batches to hold every crop, since one crop's errors are too unsteady to judge.
    crops = len(reference["crops"])
    count = math.ceil(crops / size)
    rows = np.arange(count * size) % crops
    batches = [
        {name: reference[name][chosen] for name in ("crops", "object_index")}
        for chosen in np.split(rows, count)
    ]
    # It is recorded on blanks, so that a recording that ignores its input is caught.
    blanks = {name: np.zeros_like(array) for name, array in batches[0].items()}
    for _ in range(WARM_UP_RUNS):
        backend.run(call.graphs, blanks, call.wanted)
    results = [backend.run(call.graphs, feeds, call.wanted) for feeds in batches]
    found = {name: np.concatenate([result[name] for result in results]) for name in call.wanted}
    expected = {name: reference[name][rows] for name in (*call.wanted, "similarity")}
    _judged(backend, f"A batch of {size}", chain_errors(found, expected))


def _judged(backend: Backend, subject: str, errors: Mapping[str, float]) -> list[Deviation]:
    deviations = [
        Deviation(measure, error, getattr(LIMITS[measure], backend.precision))
        for measure, error in errors.items()
    ]
    for deviation in deviations:
        if not deviation.share <= 1:
            raise BackendError(
                f"{subject} on {backend.name} in {backend.precision} differs from PyTorch in its "
                f"{deviation}. Try another precision or backend."
            )
    return deviations
