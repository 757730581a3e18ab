"""ONNX Runtime on the CPU."""

import ctypes
import os
import sys
import weakref
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import BackendError, brief
from fs6d_edge.core.graphs import CODEBOOK_TENSORS, TENSORS, Precision
from fs6d_edge.core.onnx_runtime import load_onnxruntime
from fs6d_edge.core.threads import usable_cores

CPU_PROVIDER = "CPUExecutionProvider"
# The networks are too small to keep more threads busy.
_MOST_THREADS = 4
_LOG_FATAL_ONLY = 4
_CPU_INFO = Path("/proc/cpuinfo")
_open_sessions: "weakref.WeakSet[Any]" = weakref.WeakSet()


def _keep_sessions_for_ever() -> None:
    """A forked child has none of a session's threads, and closing it would wait for them."""
    for session in _open_sessions:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_keep_sessions_for_ever)


def open_session(
    name: str,
    model: Path | bytes,
    provider: str,
    options: dict[str, str] | None = None,
    sizes: Mapping[str, int] | None = None,
) -> Any:
    """Load a graph. With `sizes` for its free axes, the shape arithmetic is done once, here."""
    onnxruntime = load_onnxruntime()
    settings = _session_settings(provider, sizes or {})
    try:
        session = onnxruntime.InferenceSession(
            model, settings, [(provider, options or {})], enable_fallback=0
        )
    except Exception as error:  # ONNX Runtime's exceptions share no base class
        raise BackendError(
            f"ONNX Runtime cannot load the {name} graph on {provider}: {brief(error)}"
        ) from error
    _open_sessions.add(session)
    return session


def _session_settings(provider: str, sizes: Mapping[str, int]) -> Any:
    settings = load_onnxruntime().SessionOptions()
    for axis, size in sizes.items():
        settings.add_free_dimension_override_by_name(axis, size)
    # Without VNNI, x86 sums of unsigned and signed bytes saturate. With it, the cure is only slow.
    settings.add_session_config_entry("session.x64quantprecision", "0" if _has_vnni() else "1")
    settings.log_severity_level = _LOG_FATAL_ONLY
    settings.intra_op_num_threads = min(usable_cores(), _MOST_THREADS)
    # Each graph has its own threads, which would go on spinning while the next graph runs.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    if provider != CPU_PROVIDER:
        # One node left on the CPU would be slow, and no CUDA graph could record it.
        settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return settings


@cache
def _has_vnni() -> bool:
    return _CPU_INFO.exists() and "vnni" in _CPU_INFO.read_text()


def codebook_at(codebook: Mapping[str, Array], precision: Precision) -> dict[str, Array]:
    """The codebook's tensors, in the type that graphs in `precision` take."""
    return {
        name: codebook[name].astype(TENSORS[name].dtype(precision)) for name in CODEBOOK_TENSORS
    }


class _Step(NamedTuple):
    """A graph, or a piece of one, and the names of its tensors."""

    graph: str
    inputs: list[str]
    outputs: list[str]


class OnnxCpuBackend:
    """One session for each graph, or for each piece that export.sharing has cut one into."""

    name = "cpu"

    def __init__(
        self,
        graphs: Mapping[str, Path | bytes],
        precision: Precision,
        codebook: Mapping[str, Array],
    ) -> None:
        self.precision = precision
        self._graphs = graphs
        self._open()
        self._step_that_makes: dict[str, _Step] = {}
        for graph, session in self._sessions.items():
            inputs = [tensor.name for tensor in session.get_inputs()]
            outputs = [tensor.name for tensor in session.get_outputs()]
            for name in outputs:
                self._step_that_makes[name] = _Step(graph, inputs, outputs)
        self._codebook = codebook_at(codebook, precision)

    def run(
        self, graphs: Sequence[str], feeds: Mapping[str, Array], wanted: Sequence[str]
    ) -> dict[str, Array]:
        """Of `graphs`, which may have been cut into pieces, only what `wanted` needs is run."""
        if self._process != os.getpid():  # a forked child needs threads of its own
            self._open()
        values = {**self._codebook, **feeds}
        return {name: self._value(name, values) for name in wanted}

    def close(self) -> None:
        """Free the sessions and the codebook."""
        self._sessions.clear()
        self._codebook.clear()

    def _open(self) -> None:
        self._sessions = {
            name: open_session(name, model, CPU_PROVIDER) for name, model in self._graphs.items()
        }
        self._process = os.getpid()

    def _value(self, name: str, values: dict[str, Array]) -> Array:
        """One tensor. If it is not among `values`, it and all that it needs are added to them."""
        if name in values:
            return values[name]
        step = self._step_that_makes[name]
        feeds = {tensor: self._value(tensor, values) for tensor in step.inputs}
        try:
            results = self._sessions[step.graph].run(step.outputs, feeds)
        except Exception as error:  # ONNX Runtime's exceptions share no base class
            raise BackendError(
                f"The {step.graph} graph failed ({brief(error)}). Make the bundle again."
            ) from error
        values.update(zip(step.outputs, results, strict=True))
        return values[name]
