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
OK = Status.cudaSuccess
TO_DEVICE = 1
TO_HOST = 2
STREAM = 77
TOTAL_BYTES = 1 << 30
USER_MANAGED = 2
EAGER = 1
DTYPES = {
    "tensor(uint8)": np.uint8,
    "tensor(int32)": np.int32,
    "tensor(float16)": np.float16,
    "tensor(float)": np.float32,
}


class CudaRuntime:
    cudaMemcpyKind = SimpleNamespace(
        cudaMemcpyHostToDevice=TO_DEVICE, cudaMemcpyDeviceToHost=TO_HOST
    )

    cudaStreamCaptureMode = SimpleNamespace(cudaStreamCaptureModeThreadLocal=1)

    def __init__(self):
        self.capturing = False
        self.graphs = {}  # each recording's work, by handle
        self.handles = itertools.count(1)
        self.device = {}  # blocks of memory, by address
        self.pinned = {}
        self.queue = []  # the stream's work that has not yet run
        self.calls = []  # a word for each call, in order
        self.free_bytes = TOTAL_BYTES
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
        if kind == TO_DEVICE:
            self.calls.append("upload")
            into = self.device[target]
            out_of = self.pinned[source]
        else:
            self.calls.append("download")
            into = self.pinned[target]
            out_of = self.device[source]
        assert stream == STREAM
        assert size <= min(len(into), len(out_of))
        self.queue.append(partial(np.copyto, into[:size], out_of[:size]))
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
        handle = next(self.handles)
        self.graphs[handle] = self.queue
        self.capturing = False
        self.queue = []
        return OK, handle

    def cudaGraphInstantiate(self, graph, flags):
        handle = next(self.handles)
        self.graphs[handle] = self.graphs[graph]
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
        return OK, self.free_bytes, TOTAL_BYTES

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


def open_plan(plan):
    """A plan is the ONNX model itself."""
    from fs6d_edge.export.precision import widened

    if b"QuantizeLinear" in plan:  # as export.precision.on_cpu does, and for its reason
        plan = widened(plan)
    settings = onnxruntime.SessionOptions()
    # Idle threads that spin would take more time than the graphs do.
    settings.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(plan, settings)


class Runtime:
    def __init__(self, cuda):
        self._cuda = cuda

    def deserialize_cuda_engine(self, plan):
        try:
            return Engine(self._cuda, open_plan(plan))
        except Exception:
            return None


class Engine:
    device_memory_size_v2 = 1 << 20

    def __init__(self, cuda, session):
        self._cuda = cuda
        self._session = session
        self._tensors = session.get_inputs() + session.get_outputs()
        self.num_io_tensors = len(self._tensors)

    def get_tensor_name(self, index):
        return self._tensors[index].name

    def get_tensor_dtype(self, name):
        return next(DTYPES[tensor.type] for tensor in self._tensors if tensor.name == name)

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
        cuda = self._engine._cuda
        assert stream == STREAM
        assert len(self._addresses) == self._engine.num_io_tensors
        if self._cache and repr(self._shapes) not in self._cache._kernels:
            assert not cuda.capturing
            self._cache._kernels.append(repr(self._shapes))
            cuda.compiled.append(self._shapes)
        cuda.calls.append("launch")
        cuda.queue.append(self._execute)
        return True

    def _execute(self):
        cuda = self._engine._cuda
        session = self._engine._session
        feeds = {
            name: cuda.array(self._addresses[name], shape, self._engine.get_tensor_dtype(name))
            for name, shape in self._shapes.items()
        }
        for tensor, value in zip(session.get_outputs(), session.run(None, feeds), strict=True):
            cuda.array(self._addresses[tensor.name], value.shape, value.dtype)[...] = value


class TensorRt:
    __name__ = "tensorrt"
    __version__ = "10.3.0"
    nptype = np.dtype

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

    def build(trt, name, model, bounds, target):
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
