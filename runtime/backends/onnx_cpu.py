"""ONNX Runtime on the CPU."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import onnxruntime

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import BackendError, brief
from fs6d_edge.core.graphs import CODEBOOK_TENSORS, GRAPHS, TENSORS, Precision

# The networks are too small to keep more threads busy.
_MOST_THREADS = 4


def open_session(
    name: str, model: bytes, provider: str, options: dict[str, str] | None = None
) -> Any:
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 4
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    settings.intra_op_num_threads = min(cores, _MOST_THREADS)
    # Each graph has its own threads, which would go on spinning while the next graph runs.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        return onnxruntime.InferenceSession(
            model, settings, [(provider, options or {})], enable_fallback=0
        )
    except Exception as error:  # ONNX Runtime's exceptions share no base class
        raise BackendError(
            f"ONNX Runtime cannot load the {name} graph on {provider}: {brief(error)}"
        ) from error


class OnnxCpuBackend:
    name = "cpu"

    def __init__(
        self, graphs: Mapping[str, bytes], precision: Precision, codebook: Mapping[str, Array]
    ) -> None:
        self.precision = precision
        self._sessions = {
            n: open_session(n, model, "CPUExecutionProvider") for n, model in graphs.items()
        }
        self._codebook = {
            n: codebook[n].astype(TENSORS[n].dtype(precision)) for n in CODEBOOK_TENSORS
        }

    def run(
        self, graphs: Sequence[str], feeds: Mapping[str, Array], wanted: Sequence[str]
    ) -> dict[str, Array]:
        values = {**self._codebook, **feeds}
        for graph in graphs:
            spec = GRAPHS[graph]
            outputs = self._sessions[graph].run(spec.outputs, {n: values[n] for n in spec.inputs})
            values.update(zip(spec.outputs, outputs, strict=True))
        return {name: values[name] for name in wanted}
