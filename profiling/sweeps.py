"""Time and memory against objects, instances, resolution and codebook size."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fs6d_edge import PoseEstimator
from fs6d_edge.backends import BackendName
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import Precision
from fs6d_edge.profiling import reporting, timing, workloads
from fs6d_edge.profiling.altered_bundles import with_objects, with_views
from fs6d_edge.profiling.ledger import resident_mb
from fs6d_edge.profiling.workloads import FULL_HD, ULTRA_HD, VGA, Workload

_INSTANCES = (0, 1, 2, 8, 30)
_RESOLUTIONS = (VGA, FULL_HD, ULTRA_HD)
_VIEWS = (500, 4000, 16000)
_OBJECTS = (1, 8, 30)
_SECONDS_A_MODE = 1.0

Measures = dict[str, float]


class _Case(NamedTuple):
    sweep: str
    point: str
    bundle: Bundle
    workload: Workload


def latency(
    bundle: Bundle, workload: Workload, backend: BackendName, precision: Precision | None
) -> dict[str, dict[str, Measures]]:
    """The measures of each point of each sweep."""
    tables: dict[str, dict[str, Measures]] = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "case.fs6d"
        saved = None
        for case in _cases(bundle, workload):
            if case.bundle is not saved:
                case.bundle.save(path)
                saved = case.bundle
            table = tables.setdefault(case.sweep, {})
            table[case.point] = _measure(path, case.workload, backend, precision)
    return tables


def _measure(
    bundle: Path, workload: Workload, backend: BackendName, precision: Precision | None
) -> Measures:
    before_mb = resident_mb()
    estimator = PoseEstimator(bundle, workload.camera, backend=backend, precision=precision)
    return {
        "frame ms": timing.median_ms(estimator.estimate, workload.frames, _SECONDS_A_MODE),
        "track ms": timing.median_ms(estimator.track, workload.frames, _SECONDS_A_MODE),
        "poses": len(estimator.estimate(workload.frames[0])),
        "estimator MB": resident_mb() - before_mb,
    }


def _cases(bundle: Bundle, workload: Workload) -> Iterator[_Case]:
    for count in _INSTANCES:
        crowd = workloads.with_instances(bundle, count)
        yield _Case("instances in view", str(count), bundle, crowd)
    smallest = workload if workload.size == VGA else workloads.pasted(bundle, [0])
    for width, height in _RESOLUTIONS:
        yield _Case("resolution", f"{width}×{height}", bundle, smallest.resized(width, height))
    for views in _VIEWS:
        yield _Case("codebook views", str(views), with_views(bundle, views), workload)
    if reporting.has_networks():
        possible_counts = {max(count, len(bundle.parts)) for count in _OBJECTS}
        for count in sorted(possible_counts):
            yield _Case("objects in the bundle", str(count), with_objects(bundle, count), workload)
