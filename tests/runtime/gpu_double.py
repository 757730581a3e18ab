"""Test doubles for CUDA and TensorRT. They execute the real graphs with ONNX Runtime on the CPU.

"Device" memory is host memory, and the stream is a queue that runs only when it is waited on, so a
read before the wait gives garbage, as on a GPU.
"""

import enum
import itertools
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import onnxruntime

Status = enum.IntEnum(
    "Status", {"cudaSuccess": 0, "cudaErrorMemoryAllocation": 2, "cudaErrorInsufficientDriver": 35}
)
OK, TO_DEVICE, TO_HOST, STREAM = Status.cudaSuccess, 1, 2, 77
USER_MANAGED = 2
EAGER = 1
DTYPES = {"uint8": "u1", "int32": "i4", "float16": "f2", "float": "f4"}


class CudaRuntime:
    cudaMemcpyKind = SimpleNamespace(
        cudaMemcpyHostToDevice=TO_DEVICE, cudaMemcpyDeviceToHost=TO_HOST
    )

    cudaStreamCaptureMode = SimpleNamespace(cudaStreamCaptureModeThreadLocal=1)

    def __init__(self):
        self.capturing, self.graphs, self.handles = False, {}, itertools.count(1)
        self.device, self.pinned, self.queue, self.calls = {}, {}, [], []
        self.free_bytes = 1 << 30
        self.name = b"Test Double"
        self.capability = {"major": 8, "minor": 6}
        self.built = []  # the graphs whose engines were built
        self.compiled = []  # the shapes that TensorRT for RTX compiled kernels for

    def array(self, address, shape, dtype):
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        assert size <= len(self.device[address]), "the buffer is too small"
        return self.device[address][:size].view(dtype).reshape(shape)

    def drain(self):
        while self.queue:
            self.queue.pop(0)()

    def _allocate(self, pool, size):
        assert not self.capturing
        self.calls.append("allocate")
        self.free_bytes -= size
        if self.free_bytes < 0:
            return Status.cudaErrorMemoryAllocation, 0
        block = np.full(size, 0xFF, np.uint8)
        pool[block.ctypes.data] = block
        return OK, block.ctypes.data

    def cudaMalloc(self, size):
        return self._allocate(self.device, size)

    def cudaMallocHost(self, size):
        return self._allocate(self.pinned, size)

    def cudaFree(self, address):
        del self.device[address]
        return (OK,)

    def cudaFreeHost(self, address):
        del self.pinned[address]
        return (OK,)

    def cudaMemcpyAsync(self, target, source, size, kind, stream):
        into, out_of = (
            (self.device, self.pinned) if kind == TO_DEVICE else (self.pinned, self.device)
        )
        assert stream == STREAM and size <= min(len(into[target]), len(out_of[source]))
        self.calls.append("upload" if kind == TO_DEVICE else "download")
        self.queue.append(partial(np.copyto, into[target][:size], out_of[source][:size]))
        return (OK,)

    def cudaStreamSynchronize(self, stream):
        assert not self.capturing
        self.calls.append("wait")
        self.drain()
        return (OK,)

    def cudaStreamBeginCapture(self, stream, mode):
        assert stream == STREAM and not self.queue
        self.capturing = True
        return (OK,)

    def cudaStreamEndCapture(self, stream):
        self.graphs[handle := next(self.handles)] = self.queue
        self.capturing, self.queue = False, []
        return OK, handle

    def cudaGraphInstantiate(self, graph, flags):
        self.graphs[handle := next(self.handles)] = self.graphs[graph]
        return OK, handle

    def cudaGraphLaunch(self, graph, stream):
        self.calls.append("replay")
        self.queue += self.graphs[graph]
        return (OK,)

    def cudaGraphDestroy(self, graph):
        del self.graphs[graph]
        return (OK,)

    cudaGraphExecDestroy = cudaGraphDestroy

    def cudaGetLastError(self):
        return (OK,)

    def cudaMemGetInfo(self):
        return OK, self.free_bytes, 1 << 30

    def cudaStreamCreate(self):
        return OK, STREAM

    def cudaStreamDestroy(self, stream):
        return (OK,)

    def cudaGetDeviceCount(self):
        return OK, 1

    def cudaGetDevice(self):
        return OK, 0

    def cudaGetDeviceProperties(self, device):
        return OK, SimpleNamespace(name=self.name + b"\0\0", **self.capability)


class Runtime:
    """A plan is the ONNX model itself."""

    def __init__(self, cuda):
        self._cuda = cuda

    def deserialize_cuda_engine(self, plan):
        from fs6d_edge.export.precision import widened

        try:
            if b"QuantizeLinear" in plan:  # as export.precision.on_cpu does, and for its reason
                plan = widened(plan)
            return Engine(self._cuda, onnxruntime.InferenceSession(plan))
        except Exception:
            return None


class Engine:
    device_memory_size_v2 = 1 << 20

    def __init__(self, cuda, session):
        self._cuda, self._session = cuda, session
        self._tensors = session.get_inputs() + session.get_outputs()
        self.num_io_tensors = len(self._tensors)

    def get_tensor_name(self, index):
        return self._tensors[index].name

    def get_tensor_dtype(self, name):
        return next(DTYPES[t.type[7:-1]] for t in self._tensors if t.name == name)

    def create_runtime_config(self):
        return RuntimeConfig()

    def create_execution_context(self, settings):
        if not isinstance(settings, RuntimeConfig):
            assert settings == USER_MANAGED
            return Context(self, None)
        assert settings._strategy == USER_MANAGED
        assert settings.dynamic_shapes_kernel_specialization_strategy == EAGER
        return Context(self, settings._cache)


class RuntimeConfig:
    dynamic_shapes_kernel_specialization_strategy = None

    def set_execution_context_allocation_strategy(self, strategy):
        self._strategy = strategy

    def create_runtime_cache(self):
        return RuntimeCache()

    def set_runtime_cache(self, cache):
        self._cache = cache
        return True


class RuntimeCache:
    def __init__(self):
        self._kernels = []

    def serialize(self):
        return memoryview("\n".join(["kernels", *self._kernels]).encode())

    def deserialize(self, blob):
        header, *kernels = blob.decode().splitlines()
        if header == "kernels":
            self._kernels = kernels
        return header == "kernels"


class Context:
    def __init__(self, engine, cache):
        self._engine = engine
        self._cache = cache
        self._shapes = {}
        self._addresses = {}

    def is_stream_capturable(self, stream):
        assert stream == STREAM and self._cache, "only TensorRT for RTX has it"
        return True

    def set_device_memory(self, address, size):
        assert len(self._engine._cuda.device[address]) >= size >= Engine.device_memory_size_v2

    def set_input_shape(self, name, shape):
        assert name not in self._shapes, "a new shape spoils the recorded graphs"
        self._shapes[name] = shape
        return True

    def set_tensor_address(self, name, address):
        self._addresses[name] = address
        return True

    def execute_async_v3(self, stream):
        engine, cuda, shapes = self._engine, self._engine._cuda, dict(self._shapes)
        assert stream == STREAM and len(self._addresses) == engine.num_io_tensors
        if self._cache and repr(shapes) not in self._cache._kernels:
            assert not cuda.capturing
            self._cache._kernels.append(repr(shapes))
            cuda.compiled.append(shapes)

        def execute():
            feeds = {
                n: cuda.array(self._addresses[n], s, engine.get_tensor_dtype(n))
                for n, s in shapes.items()
            }
            outputs = zip(
                engine._session.get_outputs(), engine._session.run(None, feeds), strict=True
            )
            for tensor, value in outputs:
                cuda.array(self._addresses[tensor.name], value.shape, value.dtype)[...] = value

        cuda.calls.append("launch")
        cuda.queue.append(execute)
        return True


class TensorRt:
    __name__, __version__, nptype = "tensorrt", "10.3.0", np.dtype

    ExecutionContextAllocationStrategy = SimpleNamespace(USER_MANAGED=USER_MANAGED)

    class Logger:
        ERROR = 1

        def __init__(self, severity):
            pass

    def __init__(self, cuda):
        self.Runtime = lambda logger: Runtime(cuda)


class TensorRtForRtx(TensorRt):
    __name__ = "tensorrt_rtx"
    __version__ = "1.7.1"

    ComputeCapability = enum.Enum("ComputeCapability", "NONE CURRENT SM75 SM86 SM120")
    DynamicShapesKernelSpecializationStrategy = SimpleNamespace(EAGER=EAGER)


def install(monkeypatch, library=TensorRt):
    """Put a GPU and `library` on this machine, and give the GPU."""
    cuda = CudaRuntime()

    def build(trt, name, model, objects, target):
        cuda.built.append(name)
        return model

    tensorrt = library(cuda)
    monkeypatch.setitem(sys.modules, "cuda.bindings.runtime", cuda)
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setitem(sys.modules, tensorrt.__name__, tensorrt)
    monkeypatch.setattr("fs6d_edge.export.engines._build", build)
    monkeypatch.setattr("fs6d_edge.export.parity.BATCH_SIZES", (1,))  # the double is slow
    return cuda


def install_cuda_provider(monkeypatch, cuda):
    """Let ONNX Runtime's CPU provider stand in for its CUDA one, on the double's stream."""
    run = onnxruntime.InferenceSession.run_with_iobinding

    def enqueue(*arguments):
        cuda.queue.append(partial(run, *arguments))

    monkeypatch.setattr("fs6d_edge.runtime.backends.onnx_cuda.PROVIDER", "CPUExecutionProvider")
    monkeypatch.setattr("fs6d_edge.runtime.backends.onnx_cuda.MEMORY", "cpu")
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    monkeypatch.setattr(onnxruntime.InferenceSession, "run_with_iobinding", enqueue)
