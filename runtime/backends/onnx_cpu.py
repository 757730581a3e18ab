"""ONNX Runtime on the CPU."""

import ctypes
import os
import sys
import weakref
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import BackendError, brief
from fs6d_edge.core.graphs import CODEBOOK_TENSORS, TENSORS, Precision
from fs6d_edge.core.onnx_runtime import load_onnxruntime
from fs6d_edge.core.threads import usable_cores

# The networks are too small to keep more threads busy.
_MOST_THREADS = 4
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
    """With `sizes` for its free axes, the shape arithmetic is done once, here."""
    onnxruntime = load_onnxruntime()
    settings = onnxruntime.SessionOptions()
    for axis, size in (sizes or {}).items():
        settings.add_free_dimension_override_by_name(axis, size)
    # Without VNNI, x86 sums of unsigned and signed bytes saturate. With it, the cure is only slow.
    settings.add_session_config_entry("session.x64quantprecision", "0" if _has_vnni() else "1")
    settings.log_severity_level = 4
    settings.intra_op_num_threads = min(usable_cores(), _MOST_THREADS)
    # Each graph has its own threads, which would go on spinning while the next graph runs.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    if provider != "CPUExecutionProvider":
        # One node left on the CPU would be slow, and no CUDA graph could record it.
        settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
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


@cache
def _has_vnni() -> bool:
    return _CPU_INFO.exists() and "vnni" in _CPU_INFO.read_text()


def codebook_at(codebook: Mapping[str, Array], precision: Precision) -> dict[str, Array]:
    return {
        name: codebook[name].astype(TENSORS[name].dtype(precision)) for name in CODEBOOK_TENSORS
    }


class OnnxCpuBackend:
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
        self._signatures = {
            name: ([i.name for i in session.get_inputs()], [o.name for o in session.get_outputs()])
            for name, session in self._sessions.items()
        }
        self._makers = {out: name for name, (_, outs) in self._signatures.items() for out in outs}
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
            name: open_session(name, model, "CPUExecutionProvider")
            for name, model in self._graphs.items()
        }
        self._process = os.getpid()

    def _value(self, name: str, values: dict[str, Array]) -> Array:
        if name not in values:
            graph = self._makers[name]
            inputs, outputs = self._signatures[graph]
            feeds = {tensor: self._value(tensor, values) for tensor in inputs}
            try:
                values.update(zip(outputs, self._sessions[graph].run(outputs, feeds), strict=True))
            except Exception as error:  # as above
                raise BackendError(
                    f"The {graph} graph failed ({brief(error)}). Make the bundle again."
                ) from error
        return values[name]
