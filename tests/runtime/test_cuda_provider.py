"""The real CUDA provider of onnxruntime-gpu takes our options, every node and every buffer.

It is loaded over stand-ins for NVIDIA's libraries that do nothing, so no kernel runs. Unpack each
release with `pip install --no-deps --target build/onnxruntime-gpu/NAME onnxruntime-gpu`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fs6d_edge import DEMO_BUNDLE

ROOT = Path(__file__).parents[2]
ALLOCATE = "(void **address, long size) { *address = malloc(size); return 0; }"
DO_NOTHING = "() { return 0; }"
BODIES = {
    "cudaMalloc": ALLOCATE,
    "cudaMallocHost": ALLOCATE,
    "cudaHostAlloc": ALLOCATE,
    "cudaGetDevice": "(int *device) { *device = 0; return 0; }",
    "cudaGetDeviceCount": "(int *count) { *count = 1; return 0; }",
}
LOAD = """
import sys
import onnxruntime, pytest
from fs6d_edge import Fs6dError
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import GRAPHS, axis_sizes
from fs6d_edge.export.precision import graphs_at, graphs_for_cuda_provider
from fs6d_edge.runtime.backends.onnx_cuda import PROVIDER, OnnxCudaBackend
from tests.runtime import gpu_double

gpu_double.install(pytest.MonkeyPatch())
onnxruntime.preload_dlls = lambda: None
bundle = Bundle.load(sys.argv[1])
arrays = bundle.codebook.tensors() | bundle.reference.tensors()
names = {name for spec in GRAPHS.values() for name in spec.inputs}
sizes = axis_sizes({name: arrays[name].shape for name in names})
for precision in ("fp32", "fp16"):
    backend = OnnxCudaBackend(graphs_for_cuda_provider(bundle, precision), precision, bundle)
    for graph in GRAPHS:
        session, _ = backend._bind(graph, sizes)
        assert session.get_provider_options()[PROVIDER]["use_tf32"] == "0"
        print("loaded", graph)

unsuited = OnnxCudaBackend(graphs_at(bundle, "fp16"), "fp16", bundle)
with pytest.raises(Fs6dError, match="assigned to the default CPU EP"):
    unsuited._bind("verification", sizes)
"""


def write_stand_ins(provider, folder):
    """One library for each of NVIDIA's that `provider` links."""
    symbols = subprocess.check_output(["nm", "-D", provider], text=True)
    links = subprocess.check_output(["readelf", "-d", provider], text=True)
    source = "#include <stdlib.h>\n"
    for name in re.findall(r" U (_*cu\w+)", symbols):
        source += f"int {name}{BODIES.get(name, DO_NOTHING)}\n"
    for name in re.findall(r"\[(libcu\w+\.so\.\d+)\]", links):
        linking = f"-Wl,-soname,{name},--default-symver"
        command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", folder / name, linking]
        subprocess.run(command, input=source, text=True, check=True)


@pytest.fixture(params=["demo", "released"])
def bundle_path(request):
    return DEMO_BUNDLE if request.param == "demo" else request.getfixturevalue("released_bundle")


@pytest.mark.parametrize("release", ["oldest", "newest"])
def test_every_node_has_a_cuda_kernel(tmp_path, bundle_path, release):
    folder = ROOT / "build/onnxruntime-gpu" / release
    if not folder.is_dir():
        pytest.skip(f"needs onnxruntime-gpu unpacked in build/onnxruntime-gpu/{release}")
    write_stand_ins(folder / "onnxruntime/capi/libonnxruntime_providers_cuda.so", tmp_path)
    paths = {"PYTHONPATH": str(folder), "LD_LIBRARY_PATH": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", LOAD, bundle_path],
        cwd=ROOT,
        env=os.environ | paths,
        capture_output=True,
        text=True,
    )
    assert not done.returncode, done.stderr
    assert done.stdout.count("loaded") == 2 * 5  # precisions and graphs
