"""Experiments on the codebook and the rotation branch. None of them trains."""

import statistics
import time
from functools import cache

from fs6d_edge.codebooks.codebook import VIEWS, Encoded, as_codebook, encode_views
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.export.precision import graphs_at
from fs6d_edge.export.reference import load_network
from fs6d_edge.profiling.paper.study import Row, Study, within
from fs6d_edge.profiling.workloads import timed_on_a_crop
from fs6d_edge.runtime.backends.onnx_cpu import OnnxCpuBackend
from fs6d_edge.training.finishing.assembly import with_codebook
from fs6d_edge.training.finishing.encoding import as_encoder

# Viewpoint within 10°, LINEMOD's ADD(-S), seconds to build and milliseconds to retrieve.
_PAPER_VIEWS = {
    500: (42.7, 64.3, 12.5, 7),
    1000: (51.6, 71.4, 28.3, 19),
    2000: (63.6, 85.4, 47.9, 44),
    4000: (72.4, 94.8, 104.2, 92),
    8000: (75.7, 95.0, 246.3, 187),
}


def views(study: Study, count: int) -> Row:
    start = time.perf_counter()
    bundle = with_codebook(study.tuned, count)
    seconds, backend = time.perf_counter() - start, _retrieval_alone(bundle)
    times = timed_on_a_crop(backend, bundle, ("retrieval",), ("candidates",), 0.5)
    paper = _PAPER_VIEWS[count]
    return {
        "viewpoint, %": within(study.angles(bundle)["viewpoint"]), "paper's viewpoint, %": paper[0],
        **study.accuracy(bundle), "paper's ADD(-S), %": paper[1],
        "build, s": seconds, "paper's build, s": paper[2],
        "retrieval, ms": statistics.median(times), "paper's retrieval, ms": paper[3],
    }  # fmt: skip


def distance(study: Study, k: int) -> Row:
    bundle = with_codebook(study.tuned, VIEWS // 4, distance=k)
    return {"viewpoint, %": within(study.angles(bundle)["viewpoint"]), **study.accuracy(bundle)}


def thresholds(study: Study, degrees: int) -> Row:
    row: Row = {}
    for boxes in ("detector", "truth"):
        for name, errors in _angles(study, boxes).items():
            row[f"{name}, {'true' if boxes == 'truth' else 'detected'} boxes, %"] = within(
                errors, degrees
            )
    return row


def dimensions(study: Study, dims: int) -> Row:
    """At 1024 nothing is compressed away."""
    book = as_codebook(_encoded(study), dims)
    bundle = study.tuned.with_table(book)
    return {
        "viewpoint, %": within(study.angles(bundle)["viewpoint"]),
        **study.accuracy(bundle),
        "MB an object": book.bytes / len(bundle.parts) / 1e6,
    }


def _retrieval_alone(bundle: Bundle) -> OnnxCpuBackend:
    """With its own encoder, as the paper times it."""
    return OnnxCpuBackend(graphs_at(bundle, "fp32"), "fp32", bundle.codebook.tensors())


_angles = cache(lambda study, boxes: study.angles(study.tuned, boxes))


@cache
def _encoded(study: Study) -> list[Encoded]:
    encoder, bundle = as_encoder(load_network(study.tuned, "rotation")), study.tuned
    return [encode_views(encoder, bundle.mesh(n), VIEWS) for n in range(len(bundle.parts))]
