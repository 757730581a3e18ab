"""The memory report, by itself and within `doctor --report`."""

import json
from unittest.mock import Mock

import onnxruntime
import pytest

from fs6d_edge.core.graphs import CODEBOOK_TENSORS
from fs6d_edge.core.images import read_image
from fs6d_edge.profiling import memory_report, reporting
from fs6d_edge.profiling.ledger import CODEBOOK, RUNTIME, SHARES, WORKSPACE, Ledger
from fs6d_edge.profiling.memory_modules import charge_modules
from fs6d_edge.runtime.backends.cuda import Cuda
from tests.helpers import hiding
from tests.runtime import gpu_double

# For the start of the processes that `doctor` makes: few frames, and no further processes.
BRIEFLY = """
if "fs6d_edge.profiling.latency_report" in sys.orig_argv:
    from fs6d_edge.profiling import timing

    timed = timing.timed
    timing.timed = lambda work, frames, seconds: timed(work, frames, 0)
if "fs6d_edge.profiling.memory_report" in sys.orig_argv:
    from fs6d_edge.profiling import memory_trials, reporting, workloads

    memory_trials.FRAMES = 1
    workloads._MOST_FRAMES = 2
    reporting.apart = lambda function, *arguments: function(*arguments)
"""


def codebook_values(bundle):
    tensors = bundle.codebook.tensors()
    return sum(tensors[name].size for name in CODEBOOK_TENSORS)


def test_the_modules_account_for_the_total(demo, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(reporting, "has_networks", lambda: False)
    # Huge pages come when the kernel likes, and would part the two processes by 2 MB each.
    monkeypatch.setenv("NUMPY_MADVISE_HUGEPAGE", "0")
    memory_report.main(backend="cpu", precision="fp32", json_file=tmp_path / "out.json")
    figures = json.loads((tmp_path / "out.json").read_text())
    rows = figures["precisions"]["fp32"]["host_mb"]

    unaccounted = rows["total"] - sum(rows[name] for name in SHARES)
    assert rows["unaccounted"] == pytest.approx(unaccounted, abs=0.5)
    assert abs(unaccounted) < 0.15 * (rows["total"] - rows[RUNTIME])

    # The graphs are stored in FP16, so their weights alone take twice as much in FP32.
    for network in ("detector", "translation"):
        weights_mb = 2 * len(demo.graph(network)) / 1e6
        assert 0.9 * weights_mb < rows[network] < 3 * weights_mb
    assert rows[CODEBOOK] == pytest.approx(4 * codebook_values(demo) / 1e6, abs=1)
    assert figures["codebook_mb"] < 2
    assert figures["peak_rss_mb"] > rows[RUNTIME] / 2
    assert "4395" in capsys.readouterr().out
    assert read_image(tmp_path / "memory_report.png").std() > 10


@pytest.mark.parametrize("backend", ["tensorrt", "cuda"])
def test_a_gpus_buffers_and_networks_are_charged_and_then_freed(demo, monkeypatch, backend):
    gpu = gpu_double.install(monkeypatch)
    gpu_double.install_cuda_provider(monkeypatch, gpu)
    monkeypatch.setattr("fs6d_edge.profiling.memory_modules.BATCH_SIZES", (1,))
    # The double runs each graph in a session on the host. Here each takes one megabyte.
    opened = Mock(wraps=onnxruntime.InferenceSession)
    monkeypatch.setattr(onnxruntime, "InferenceSession", opened)
    monkeypatch.setattr("fs6d_edge.profiling.ledger.resident_mb", lambda: opened.call_count)
    ledger = Ledger(Cuda())
    charge_modules(ledger, demo, backend, "fp16")
    assert ledger.shares["detector"].host == 1
    assert ledger.shares["rotation"].host == 3
    assert ledger.shares["translation"].host == 1
    # The double counts a buffer's pinned twin as the device's too.
    codebook_mb = 2 * 2 * codebook_values(demo) / 1e6
    assert ledger.shares[CODEBOOK].device == pytest.approx(codebook_mb)
    assert ledger.shares[WORKSPACE].device > 0
    assert not gpu.device


def test_doctor_writes_one_report_of_parity_latency_and_memory(cli, tmp_path, monkeypatch):
    (tmp_path / "lean").mkdir()
    (tmp_path / "lean/sitecustomize.py").write_text(hiding("torch") + BRIEFLY)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lean"))
    cli("doctor", "--report", "report.txt")
    text = (tmp_path / "report.txt").read_text()
    for words in ("matches PyTorch", "track: whole frame", "No baseline", "int8 host"):
        assert words in text
