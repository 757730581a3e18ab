"""Strongly typed TensorRT engines, cached outside the bundle. Precision is the ONNX graph's."""

import hashlib
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fs6d_edge.core.errors import BackendError
from fs6d_edge.core.files import user_folder
from fs6d_edge.core.graphs import GRAPHS, TENSORS, Bounds, Precision
from fs6d_edge.export.checked_files import whole_files, write_checked
from fs6d_edge.runtime.backends import tensorrt_rtx
from fs6d_edge.runtime.backends.tensorrt import import_tensorrt, logger

# Fits beside a desktop on a 4 GB Orin Nano.
_WORKSPACE_BYTES = 512 << 20
_RECIPE = 2  # Raise it when `_build` changes, so that cached engines are built again.
_KEY_LENGTH = 24
_TICK_S = 15
_NEEDS_THE_GPU = (
    "TensorRT needs a GPU to build engines, and builds only for that one. "
    "Without it, install tensorrt-rtx-cu13 in TensorRT's place."
)


@dataclass(frozen=True)
class Target:
    """What engines are built for."""

    architecture: str  # a compute capability, such as "8.6"
    gpu: str | None = None  # its name, if it is in this machine


def cache_folder() -> Path:
    """Where engines, and the kernels compiled for them, are kept."""
    return user_folder("cache") / "engines"


def every_target() -> list[Target]:
    """Each architecture that can be built for without its GPU."""
    trt = import_tensorrt()
    if not tensorrt_rtx.is_rtx(trt):
        raise BackendError(_NEEDS_THE_GPU)
    return [Target(architecture) for architecture in tensorrt_rtx.architectures(trt)]


def require_target(target: Target, precision: Precision) -> None:
    """Raise unless the installed TensorRT can build engines in `precision` for `target`."""
    trt = import_tensorrt()
    if tensorrt_rtx.is_rtx(trt):
        tensorrt_rtx.require_support(trt, target.architecture, precision)
    elif target.gpu is None:
        raise BackendError(_NEEDS_THE_GPU)


def ensure_engines(
    graphs: Mapping[str, bytes],
    bounds: Bounds,
    target: Target,
    announce: Callable[[str], None],
    rebuild: bool = False,
) -> dict[str, Path]:
    """The cached engine of each graph, built if it is missing or damaged."""
    trt = import_tensorrt()
    folder = cache_folder()
    paths = {}
    for number, (name, model) in enumerate(graphs.items(), 1):
        stem = f"{name}-{_key(trt, model, bounds, target)}"
        cached = [] if rebuild else whole_files(folder, stem, ".engine")
        if cached:
            paths[name] = cached[0]
            continue
        step = f"[{number}/{len(graphs)}]"
        earlier = list(folder.glob(f"{stem}-*"))
        if earlier and not rebuild:
            announce(f"{step} The cached {name} engine is damaged.")
        announce(
            f"{step} Building the {name} engine for compute capability {target.architecture} "
            f"with {trt.__name__} {trt.__version__}"
        )
        with _signs_of_life(step, announce), _printing_to_standard_error():
            plan = _build(trt, name, model, bounds, target)
        for path in earlier:
            path.unlink(missing_ok=True)
        paths[name] = write_checked(folder, stem, ".engine", plan)
    return paths


def _key(trt: Any, model: bytes, bounds: Bounds, target: Target) -> str:
    # An engine of TensorRT for RTX serves every card of its architecture.
    device = target.architecture if tensorrt_rtx.is_rtx(trt) else target
    options = (trt.__name__, trt.__version__, device, bounds, _WORKSPACE_BYTES)
    digest = hashlib.sha256(model)
    digest.update(repr((options, _RECIPE)).encode())
    return digest.hexdigest()[:_KEY_LENGTH]


@contextmanager
def _signs_of_life(step: str, announce: Callable[[str], None]) -> Iterator[None]:
    """A Jetson takes minutes over an engine, in silence."""
    done = threading.Event()

    def tick() -> None:
        seconds = 0
        while not done.wait(_TICK_S):
            seconds += _TICK_S
            announce(f"{step} still at it after {seconds} s")

    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        done.set()


@contextmanager
def _printing_to_standard_error() -> Iterator[None]:
    """TensorRT for RTX prints warnings past its logger, where `run` may be writing poses."""
    if sys.__stdout__ is None or sys.__stderr__ is None:
        yield
        return
    sys.__stdout__.flush()
    output = sys.__stdout__.fileno()
    saved = os.dup(output)
    os.dup2(sys.__stderr__.fileno(), output)
    try:
        yield
    finally:
        os.dup2(saved, output)
        os.close(saved)


def _build(trt: Any, name: str, model: bytes, bounds: Bounds, target: Target) -> bytes:
    builder = trt.Builder(logger(trt))
    # The flag's value differs between TensorRT 10 and 11.
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger(trt))
    if not parser.parse(model):
        raise BackendError(
            f"TensorRT cannot read the {name} graph: {parser.get_error(0).desc()}. "
            "Use another --backend."
        )
    profile = _shape_profile(builder, name, bounds)
    config = _build_settings(trt, builder, target)
    is_accepted = config.add_optimization_profile(profile) >= 0
    plan = builder.build_serialized_network(network, config) if is_accepted else None
    if plan is None:
        raise BackendError(
            f"TensorRT could not build the {name} engine; its message is above. "
            "Use another --backend."
        )
    return bytes(plan)


def _shape_profile(builder: Any, name: str, bounds: Bounds) -> Any:
    profile = builder.create_optimization_profile()
    for tensor in GRAPHS[name].inputs:
        least, usual, greatest = (TENSORS[tensor].shape(sizes) for sizes in bounds)
        profile.set_shape(tensor, least, usual, greatest)
    return profile


def _build_settings(trt: Any, builder: Any, target: Target) -> Any:
    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
    # TF32 keeps ten bits of each factor, which is no better than FP16.
    config.clear_flag(trt.BuilderFlag.TF32)
    if tensorrt_rtx.is_rtx(trt):
        tensorrt_rtx.configure_build(trt, config, None if target.gpu else target.architecture)
    return config
