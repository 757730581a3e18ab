"""Experiments on precision, refinement and memory. None of them trains."""

import json
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.evaluation.results import Result
from fs6d_edge.export.graph_modules import NETWORKS
from fs6d_edge.export.precision import on_cpu
from fs6d_edge.export.stored_networks import load_network
from fs6d_edge.export.torch_backend import TorchBackend
from fs6d_edge.profiling.paper.study import Measures, Study
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.training.loop.hardware import device


def _in_half_arithmetic(bundle: Bundle) -> Backend:
    """ONNX Runtime would compute an FP16 graph in FP32 on a CPU."""
    networks = {name: load_network(bundle, name).to(device()) for name in NETWORKS}
    return TorchBackend(networks, bundle.codebook.tensors(), "fp16")


BACKENDS_BY_PRECISION: dict[str, Callable[[Bundle], Backend]] = {
    "fp32": lambda bundle: on_cpu(bundle, "fp32"),
    "fp16, in PyTorch": _in_half_arithmetic,
    "int8, the CPU's form": lambda bundle: on_cpu(bundle, "int8", "cpu"),
    "int8, TensorRT's form": lambda bundle: on_cpu(bundle, "int8", "tensorrt"),
}
TRAININGS = ("renders only", "fine-tuned")
# A pose's change is measured at every so many of the mesh's vertices.
_VERTEX_STEP = 10


def precision(study: Study, name: str) -> Measures:
    """Accuracy in one precision, and how far its poses are from FP32's."""
    results = _results_in(study, name)
    exact = {_target_of(result): result for result in _results_in(study, "fp32")}
    changes = [
        _change(study, result, exact[_target_of(result)])
        for result in results
        if _target_of(result) in exact
    ]
    return {
        "ADD(-S), %": study.percent_right(results),
        "median pose change, thousandths of a diameter": 1000 * float(np.median(changes)),
    }


def refinement(study: Study, training: str) -> Measures:
    """What refinement adds to the bundle that had one of TRAININGS."""
    return study.accuracy(study.tuned if training == "fine-tuned" else study.rendered)


def memory(study: Study, row: str) -> Measures:
    """One row of the memory report, with the host's and the device's added together."""
    figures = _memory_report(study)
    measures = {
        f"{name}, MB": measured["host_mb"][row] + measured["device_mb"][row]
        for name, measured in figures["precisions"].items()
    }
    return measures | {"paper's, MB": figures["paper_mb"].get(row)}


@cache
def _results_in(study: Study, precision_name: str) -> list[Result]:
    backend = BACKENDS_BY_PRECISION[precision_name](study.tuned)
    return study.results(study.tuned, backend)


def _target_of(result: Result) -> tuple[int, int, int]:
    return result.scene, result.image, result.bop_id


def _change(study: Study, result: Result, exact: Result) -> float:
    """The mean distance between the object's points in the two poses, in diameters."""
    index = study.indices[result.bop_id]
    part = study.tuned.parts[index]
    points = study.tuned.mesh(index).vertices[::_VERTEX_STEP]
    found = part.as_unit_pose(result.pose).apply(points)
    expected = part.as_unit_pose(exact.pose).apply(points)
    return float(np.linalg.norm(found - expected, axis=1).mean())


@cache
def _memory_report(study: Study) -> dict[str, Any]:
    """From a process of its own, so that PyTorch is in none of its figures."""
    path = study.folder / "memory_report.json"
    command = [sys.executable, "-m", "fs6d_edge.profiling.memory_report"]
    command += ["--bundle", study.tuned.source, "--json", str(path), "--no-chart"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return json.loads(path.read_bytes())
