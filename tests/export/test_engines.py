"""Real engines, built by TensorRT for RTX. That needs no GPU, and none of these is run."""

import sys
from functools import cache

import pytest

from fs6d_edge import Fs6dError
from fs6d_edge.backends import graphs_for_tensorrt
from fs6d_edge.core.graphs import GRAPHS
from fs6d_edge.export import engines
from fs6d_edge.export.engines import Target, ensure_engines
from tests.helpers import hiding

pytestmark = pytest.mark.usefixtures("trt")

PRECISIONS = ("fp32", "fp16", "int8")
ARCHITECTURES = ("7.5", "8.0", "8.6", "8.9", "12.0", "12.1")
BUILDABLE = [
    (precision, architecture)
    for precision in PRECISIONS
    for architecture in ARCHITECTURES
    if (precision, architecture) != ("fp32", "7.5")
]


@pytest.fixture(scope="module")
def graphs_in(demo):
    return cache(lambda precision: graphs_for_tensorrt(demo, precision))


@pytest.fixture
def instant_builds(monkeypatch):
    """For tests of what is done around a build."""
    monkeypatch.setattr(engines, "_build", lambda *_: bytes(200_000))


@pytest.mark.parametrize(("precision", "architecture"), BUILDABLE)
def test_every_architecture_gets_its_five_engines(demo, graphs_in, precision, architecture):
    paths = ensure_engines(graphs_in(precision), demo.bounds, Target(architecture), print)
    assert paths.keys() == GRAPHS.keys()
    assert all(path.stat().st_size > 1e5 for path in paths.values())


@pytest.mark.parametrize("precision", PRECISIONS)
def test_with_no_gpu_the_command_builds_for_every_architecture(cli_here, instant_builds, precision):
    done = cli_here("engines", "--precision", precision)
    _, *rows, verdict = done.stdout.splitlines()
    built = []
    for row in rows:
        graph, _, architecture, megabytes, _ = row.split()
        assert megabytes == "0.2"
        built.append((architecture, graph))
    buildable = [architecture for chosen, architecture in BUILDABLE if chosen == precision]
    assert sorted(built) == sorted((one, graph) for one in buildable for graph in GRAPHS)
    assert ("Leaving out 7.5" in done.stderr) == (precision == "fp32")
    assert "built but not run" in verdict


def test_the_command_needs_neither_pytorch_nor_onnx_runtime(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    prelude = hiding("cuda.bindings.runtime", "tensorrt", "torch", "onnxruntime")
    done = cli("engines", "--architecture", "8.6", "--precision", "int8", prelude=prelude)
    _, *rows, _ = done.stdout.splitlines()
    # The builder's own warnings must not be among the rows.
    assert sorted(row.split()[0] for row in rows) == sorted(GRAPHS)


def test_a_damaged_engine_is_noticed_and_built_again(cli_here, instant_builds, tmp_path):
    def messages():
        return cli_here("engines", "--architecture", "8.6").stderr

    assert messages().count("Building") == len(GRAPHS)
    path = next(tmp_path.rglob("translation-*.engine"))
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    mending = messages()
    assert "translation engine is damaged" in mending
    assert mending.count("Building") == 1
    assert "Building" not in messages()
    assert len(list(tmp_path.rglob("*.engine"))) == len(GRAPHS)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--architecture", "7.5", "--precision", "fp32"), "Use fp16"),
        (("--architecture", "sm_86"), "7.5, 8.0, 8.6"),
    ],
)
def test_what_cannot_be_built_is_one_line(cli_here, options, cause):
    (line,) = cli_here("engines", *options, status=1).stderr.splitlines()
    assert cause in line


def test_fp32_is_refused_on_the_rtx_20_series_only_because_it_does_not_build(demo, graphs_in):
    with pytest.raises(Fs6dError, match="could not build"):
        ensure_engines(graphs_in("fp32"), demo.bounds, Target("7.5"), print)


@pytest.mark.parametrize(("gpu", "capability"), [(None, "SM89"), ("A card", "CURRENT")])
def test_the_builder_is_set_for_true_fp32_and_for_recording(
    demo, trt, monkeypatch, gpu, capability
):
    settings = {}

    def build(builder, network, config):
        settings["TF32"] = config.get_flag(trt.BuilderFlag.TF32)
        settings["own memory"] = config.get_flag(trt.BuilderFlag.REQUIRE_USER_ALLOCATION)
        return b"plan"

    def set_capability(config, chosen, index):
        settings["capability"] = chosen.name
        return True

    monkeypatch.setattr(trt.Builder, "build_serialized_network", build)
    monkeypatch.setattr(trt.IBuilderConfig, "set_compute_capability", set_capability)
    ensure_engines({"regression": demo.graph("regression")}, demo.bounds, Target("8.9", gpu), print)
    assert settings == {"TF32": False, "own memory": True, "capability": capability}


def test_without_tensorrt_engines_says_what_to_install(cli_here, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt_rtx", None)
    assert "pip install tensorrt-rtx-cu13" in cli_here("engines", status=1).stderr
