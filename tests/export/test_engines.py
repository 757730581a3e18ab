"""Real engines, built by TensorRT for RTX. That needs no GPU, and none of these is run."""

import sys

import pytest

from fs6d_edge import Fs6dError
from fs6d_edge.backends import graphs_for_tensorrt
from fs6d_edge.core.graphs import GRAPHS
from fs6d_edge.export.engines import Target, ensure_engines
from tests.helpers import hiding

trt = pytest.importorskip("tensorrt_rtx")
ARCHITECTURES = {"7.5", "8.0", "8.6", "8.9", "12.0", "12.1"}
WITH_NO_GPU = hiding("cuda.bindings.runtime", "tensorrt", "torch", "onnxruntime")


@pytest.fixture(autouse=True)
def only_rtx(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_every_architecture_gets_its_five_engines(cli, precision):
    done = cli("engines", "--precision", precision, prelude=WITH_NO_GPU)
    *rows, verdict = (line.split() for line in done.stdout.splitlines()[1:])
    built = {row[2] for row in rows}
    assert ARCHITECTURES - built == ({"7.5"} if precision == "fp32" else set())
    assert ("Leaving out 7.5" in done.stderr) == (precision == "fp32")
    assert sorted(row[0] for row in rows) == sorted([*GRAPHS] * len(built))
    assert all(float(row[3]) > 0.1 for row in rows)
    assert "built but not run" in " ".join(verdict)


def test_a_damaged_engine_is_noticed_and_built_again(cli, tmp_path):
    def messages():
        return cli("engines", "--architecture", "8.6", prelude=WITH_NO_GPU).stderr

    assert messages().count("Building") == 5
    path = next(tmp_path.rglob("translation-*.engine"))
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    mending = messages()
    assert "translation engine is damaged" in mending and mending.count("Building") == 1
    assert "Building" not in messages()
    assert len(list(tmp_path.rglob("*.engine"))) == 5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--architecture", "7.5", "--precision", "fp32"), "Use fp16"),
        (("--architecture", "sm_86"), "7.5, 8.0, 8.6"),
    ],
)
def test_what_cannot_be_built_is_one_line(cli, options, cause):
    (line,) = cli("engines", *options, status=1, prelude=WITH_NO_GPU).stderr.splitlines()
    assert cause in line


def test_fp32_is_refused_on_the_rtx_20_series_only_because_it_does_not_build(demo):
    with pytest.raises(Fs6dError, match="could not build"):
        ensure_engines(graphs_for_tensorrt(demo, "fp32"), demo.bounds, Target("7.5"), print)


@pytest.mark.parametrize(("gpu", "capability"), [(None, "SM89"), ("A card", "CURRENT")])
def test_the_builder_is_set_for_true_fp32_and_for_recording(demo, monkeypatch, gpu, capability):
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


def test_without_tensorrt_engines_says_what_to_install(cli):
    done = cli("engines", status=1, prelude=hiding("tensorrt", "tensorrt_rtx"))
    assert "pip install tensorrt-rtx-cu13" in done.stderr
