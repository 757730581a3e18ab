"""Experiments on the codebook and the rotation branch. None of them trains."""

import statistics
import time
from functools import cache
from typing import NamedTuple

import numpy as np

from fs6d_edge.codebooks.codebook import VIEWS, Encoded, as_codebook, encode_views
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.evaluation.predict import BoxSource
from fs6d_edge.export.precision import graphs_at
from fs6d_edge.export.stored_networks import load_network
from fs6d_edge.profiling import timing
from fs6d_edge.profiling.paper.rotation_errors import RotationErrors, rotation_errors
from fs6d_edge.profiling.paper.study import Measures, Study
from fs6d_edge.runtime.backends.onnx_cpu import OnnxCpuBackend
from fs6d_edge.training.finishing.assembly import with_codebook
from fs6d_edge.training.finishing.encoding import as_encoder


class Claim(NamedTuple):
    """The paper's figures for one size of codebook, on LINEMOD."""

    viewpoint_percent: float
    add_percent: float
    build_s: float
    retrieval_ms: float


CLAIMS_BY_VIEWS = {
    500: Claim(42.7, 64.3, 12.5, 7),
    1000: Claim(51.6, 71.4, 28.3, 19),
    2000: Claim(63.6, 85.4, 47.9, 44),
    4000: Claim(72.4, 94.8, 104.2, 92),
    8000: Claim(75.7, 95.0, 246.3, 187),
}
VIEWS_AT_EACH_DISTANCE = 1000
# The paper counts a viewpoint as right within this.
_RIGHT_VIEWPOINT_DEG = 10
_RETRIEVAL_SECONDS = 0.5
_BOXES: dict[str, BoxSource] = {"detected": "detector", "true": "truth"}
# In the order of RotationErrors' fields.
_ERROR_TITLES = ("viewpoint, first candidate", "viewpoint", "in-plane", "in-plane, true viewpoint")


def views(study: Study, count: int) -> Measures:
    """With a codebook of so many views."""
    start = time.perf_counter()
    bundle = with_codebook(study.tuned, count)
    build_s = time.perf_counter() - start
    retrieval_ms = _retrieval_ms(bundle)
    claim = CLAIMS_BY_VIEWS[count]
    return {
        "viewpoint, %": _percent_of_viewpoints(study, bundle),
        "paper's viewpoint, %": claim.viewpoint_percent,
        **study.accuracy(bundle),
        "paper's ADD(-S), %": claim.add_percent,
        "build, s": build_s,
        "paper's build, s": claim.build_s,
        "retrieval, ms": retrieval_ms,
        "paper's retrieval, ms": claim.retrieval_ms,
    }


def distance(study: Study, diameters: int) -> Measures:
    """With the codebook's views drawn from so far away."""
    bundle = with_codebook(study.tuned, VIEWS_AT_EACH_DISTANCE, distance=diameters)
    return {"viewpoint, %": _percent_of_viewpoints(study, bundle), **study.accuracy(bundle)}


def thresholds(study: Study, degrees: int) -> Measures:
    """How many of each of the rotation branch's errors are under so many degrees."""
    measures: Measures = {}
    for kind in _BOXES:
        shares = np.less(_errors_of_tuned(study, kind), degrees).mean(axis=0)
        for title, share in zip(_ERROR_TITLES, shares.tolist(), strict=True):
            measures[f"{title}, {kind} boxes, %"] = 100 * share
    return measures


def dimensions(study: Study, count: int) -> Measures:
    """With each view's map compressed to so many numbers. At 1024 nothing is lost."""
    codebook = as_codebook(_encoded_views(study), count)
    bundle = study.tuned.with_table(codebook)
    return {
        "viewpoint, %": _percent_of_viewpoints(study, bundle),
        **study.accuracy(bundle),
        "MB an object": codebook.bytes / len(bundle.parts) / 1e6,
    }


def _percent_of_viewpoints(study: Study, bundle: Bundle) -> float:
    right = [errors.viewpoint < _RIGHT_VIEWPOINT_DEG for errors in rotation_errors(study, bundle)]
    return 100 * statistics.fmean(right)


def _retrieval_ms(bundle: Bundle) -> float:
    """With an encoder that it does not share, as the paper times it."""
    backend = OnnxCpuBackend(graphs_at(bundle, "fp32"), "fp32", bundle.codebook.tensors())
    times = timing.timed_on_a_crop(
        backend, bundle, ("retrieval",), ("candidates",), _RETRIEVAL_SECONDS
    )
    return statistics.median(times)


@cache
def _errors_of_tuned(study: Study, kind_of_boxes: str) -> list[RotationErrors]:
    return rotation_errors(study, study.tuned, _BOXES[kind_of_boxes])


@cache
def _encoded_views(study: Study) -> list[Encoded]:
    bundle = study.tuned
    encoder = as_encoder(load_network(bundle, "rotation"))
    return [encode_views(encoder, bundle.mesh(index), VIEWS) for index in range(len(bundle.parts))]
