"""Time and memory against objects, instances, resolution and codebook size."""

import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from fs6d_edge import PoseEstimator
from fs6d_edge.backends import BackendName
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import Precision
from fs6d_edge.profiling.ledger import resident_mb
from fs6d_edge.profiling.workloads import Workload, has_networks, pasted, timed

Case = tuple[str, str, Bundle, Workload]  # the sweep, and the point in it


def latency(
    path: Path, load: Workload, backend: BackendName, precision: Precision | None
) -> dict[str, dict[str, dict[str, float]]]:
    tables: dict[str, dict[str, dict[str, float]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "case.fs6d"
        for sweep, point, bundle, case in _cases(Bundle.load(path), load):
            bundle.save(file)
            before = resident_mb()
            estimator = PoseEstimator(file, case.camera, backend=backend, precision=precision)
            tables.setdefault(sweep, {})[point] = {
                "frame ms": statistics.median(timed(estimator.estimate, case.frames, 1.0)),
                "track ms": statistics.median(timed(estimator.track, case.frames, 1.0)),
                "poses": len(estimator.estimate(case.frames[0])),
                "estimator MB": resident_mb() - before,
            }
            del estimator
    return tables


def _cases(bundle: Bundle, load: Workload) -> Iterator[Case]:
    for count in (0, 1, 2, 8, 30):
        objects = [n % len(bundle.parts) for n in range(count)]
        yield "instances in view", str(count), bundle, pasted(bundle, objects)
    base = pasted(bundle, [0]) if load.frames[0].shape[:2] != (480, 640) else load
    for width, height in ((640, 480), (1920, 1080), (3840, 2160)):
        yield "resolution", f"{width}×{height}", bundle, base.resized(width, height)
    for views in (500, 4000, 16000):
        yield "codebook views", str(views), _with_views(bundle, views), load
    if has_networks():
        for count in sorted({max(n, len(bundle.parts)) for n in (1, 8, 30)}):
            yield "objects in the bundle", str(count), _with_objects(bundle, count), load


def _with_views(bundle: Bundle, views: int) -> Bundle:
    """By dropping or repeating views, which costs what real ones would."""
    book = bundle.codebook
    rows = np.arange(views) * book.rotations.shape[1] // views
    by_view = {name: getattr(book, name)[:, rows] for name in ("vectors", "codes", "rotations")}
    return bundle.with_table(replace(book, **by_view))


def _with_objects(bundle: Bundle, count: int) -> Bundle:
    """The added objects are copies that are never in view."""
    import torch

    from fs6d_edge.export.graph_modules import NETWORKS
    from fs6d_edge.export.onnx_export import export_network
    from fs6d_edge.export.reference import with_reference
    from fs6d_edge.training.preparing.start import Start

    own = len(bundle.parts)
    start = Start.from_bundle(bundle.with_notes(training=()), count)
    with torch.no_grad():
        start.detector.get_parameter("centres.bias")[own:] -= 30
    networks = {name: getattr(start, name).eval() for name in NETWORKS}
    rows = np.arange(count) % own
    parts = [replace(bundle.parts[row], name=str(index)) for index, row in enumerate(rows)]
    grown = replace(bundle, parts=parts).with_notes(
        staging=tuple(bundle.notes.staging[row] for row in rows),
        sigma_gains=tuple(bundle.notes.sigma_gains[row] for row in rows),
    )
    for name, net in networks.items():
        grown = grown.with_graphs(export_network(name, net, grown.bounds))
    for table in (bundle.codebook, bundle.outlines, bundle.portraits):
        repeated = {name: array[rows] for name, array in vars(table).items()}
        grown = grown.with_table(replace(table, **repeated))
    for index, row in enumerate(rows):
        grown = grown.with_mesh(index, bundle.mesh(int(row)))
    return with_reference(grown, networks, bundle.reference.tensors())
