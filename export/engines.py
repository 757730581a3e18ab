"""Strongly typed TensorRT engines, cached outside the bundle. Precision is the ONNX graph's."""

import hashlib
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fs6d_edge.core.errors import BackendError
from fs6d_edge.core.files import user_folder, write_bytes
from fs6d_edge.core.graphs import GRAPHS, TENSORS, bounding_sizes
from fs6d_edge.runtime.backends.tensorrt import import_tensorrt, logger

# Fits beside a desktop on a 4 GB Orin Nano.
_WORKSPACE_BYTES = 512 << 20
_TICK_S = 15


def cache_folder() -> Path:
    return user_folder("cache") / "engines"


def ensure_engines(
    graphs: Mapping[str, bytes],
    objects: int,
    gpu: str | None,
    announce: Callable[[str], None],
    rebuild: bool = False,
) -> dict[str, Path]:
    """The cached engine of each graph, built if need be. `gpu` is None on a machine without one."""
    trt, paths = import_tensorrt(), {}
    for number, (name, model) in enumerate(graphs.items(), 1):
        options = (trt.__name__, trt.__version__, gpu, bounding_sizes(objects), _WORKSPACE_BYTES)
        key = hashlib.sha256(model + repr(options).encode()).hexdigest()[:24]
        paths[name] = cache_folder() / f"{name}-{key}.engine"
        if rebuild or not paths[name].exists():
            step = f"[{number}/{len(graphs)}]"
            announce(f"{step} Building the {name} engine with {trt.__name__} {trt.__version__}")
            with _signs_of_life(lambda s, step=step: announce(f"{step} still at it after {s} s")):  # type: ignore[misc]
                write_bytes(paths[name], _build(trt, name, model, objects, gpu))
    return paths


@contextmanager
def _signs_of_life(report: Callable[[int], None]) -> Iterator[None]:
    """A Jetson takes minutes over an engine, in silence."""
    done = threading.Event()

    def tick() -> None:
        seconds = 0
        while not done.wait(_TICK_S):
            report(seconds := seconds + _TICK_S)

    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _build(trt: Any, name: str, model: bytes, objects: int, gpu: str | None) -> bytes:
    if gpu is None and trt.__name__ == "tensorrt":
        raise BackendError(
            "TensorRT needs a GPU to build engines. "
            "Without one, install tensorrt-rtx-cu13 in its place."
        )
    builder = trt.Builder(logger(trt))
    # The flag's value differs between TensorRT 10 and 11.
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger(trt))
    if not parser.parse(model):
        raise BackendError(
            f"TensorRT cannot read the {name} graph: {parser.get_error(0).desc()}. "
            "Use another --backend."
        )
    profile = builder.create_optimization_profile()
    for tensor in GRAPHS[name].inputs:
        profile.set_shape(
            tensor, *(TENSORS[tensor].shape(sizes) for sizes in bounding_sizes(objects))
        )
    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
    accepted = config.add_optimization_profile(profile) >= 0
    plan = builder.build_serialized_network(network, config) if accepted else None
    if plan is None:
        raise BackendError(
            f"TensorRT could not build the {name} engine; its message is above. "
            "Use another --backend."
        )
    return bytes(plan)
