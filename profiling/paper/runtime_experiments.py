"""Experiments on precision, refinement and memory. None of them trains."""

import json
import subprocess
import sys
from functools import cache

import numpy as np

from fs6d_edge.export.graph_modules import NETWORKS
from fs6d_edge.export.precision import on_cpu
from fs6d_edge.export.reference import TorchBackend, load_network
from fs6d_edge.profiling.paper.study import Row, Study
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.training.loop.hardware import device

PRECISIONS = ("fp32", "fp16, in PyTorch", "int8, the CPU's form", "int8, TensorRT's form")


def precision(study: Study, name: str) -> Row:
    bundle, backend = study.tuned, _backend(study, name)
    results, exact = study.results(bundle, backend), _exact(study)
    changes = []
    for result in results:
        if before := exact.get((result.scene, result.image, result.bop_id)):
            index = study.indices[result.bop_id]
            points = bundle.mesh(index).vertices[::10]
            part = bundle.parts[index]
            now, then = (part.as_unit_pose(one.pose).apply(points) for one in (result, before))
            changes.append(np.linalg.norm(now - then, axis=1).mean())
    return {
        "ADD(-S), %": study.add(results),
        "median pose change, thousandths of a diameter": 1000 * float(np.median(changes)),
    }


def refinement(study: Study, which: str) -> Row:
    return study.accuracy(study.tuned if which == "fine-tuned" else study.rendered)


def memory(study: Study, module: str) -> Row:
    figures = json.loads(_memory_report(study))
    row = {
        f"{name}, MB": one["host_mb"][module] + one["device_mb"][module]
        for name, one in figures["precisions"].items()
    }
    return row | {"paper's, MB": figures["paper_mb"].get(module)}


def _backend(study: Study, name: str) -> Backend:
    if name.startswith("fp16"):
        networks = {n: load_network(study.tuned, n).to(device()) for n in NETWORKS}
        return TorchBackend(networks, study.tuned.codebook.tensors(), "fp16")
    return on_cpu(
        study.tuned, "fp32" if name == "fp32" else "int8", "tensorrt" if "Tensor" in name else "cpu"
    )


_exact = cache(
    lambda study: {
        (r.scene, r.image, r.bop_id): r for r in study.results(study.tuned, _backend(study, "fp32"))
    }
)


@cache
def _memory_report(study: Study) -> bytes:
    path, module = study.folder / "memory_report.json", "fs6d_edge.profiling.memory_report"
    options = ["--bundle", study.tuned.source, "--json", str(path), "--no-chart"]
    subprocess.run([sys.executable, "-m", module, *options], check=True, stdout=subprocess.DEVNULL)
    return path.read_bytes()
