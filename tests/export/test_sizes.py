"""Each size goes through export, INT8, TensorRT and training. The weights are a pattern."""

import sys
from pathlib import Path

import numpy as np
import pytest

from fs6d_edge import Fs6dError
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import GRAPHS
from fs6d_edge.export.engines import Target, ensure_engines
from fs6d_edge.export.parity import check_parity
from fs6d_edge.export.precision import graphs_at, on_cpu
from fs6d_edge.export.reference import load_network
from fs6d_edge.training.finetuning import train_on_photographs
from fs6d_edge.training.photographs.pool import Photographs
from fs6d_edge.training.photographs.shots import read_shots
from tests.fixtures.tiny_bundle import tiny_bundle


@pytest.fixture(scope="module", params=["small", "large"])
def bundle(request):
    if request.param == "small":
        return Bundle.load(Path(__file__).parents[1] / "fixtures/format-2.fs6d")
    return tiny_bundle(request.param)


def test_its_graphs_match_pytorch(bundle):
    assert max(check_parity(on_cpu(bundle, "fp32"), bundle.reference.tensors()).values()) < 0.2


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_its_detector_takes_the_least_and_the_greatest_frame(bundle, precision):
    backend = on_cpu(bundle, precision)
    for height, width in [(64, 64), (96, bundle.bounds.greatest["width"])]:
        feeds = {"image": np.zeros((1, height, width, 3), np.uint8)}
        boxes = backend.run(("detector",), feeds, ("detections",))["detections"]
        assert boxes.shape == (64, 6) and np.isfinite(boxes).all()


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_its_engines_build(bundle, precision, monkeypatch):
    pytest.importorskip("tensorrt_rtx")
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    paths = ensure_engines(graphs_at(bundle, precision), bundle.bounds, Target("8.6"), print)
    assert paths.keys() == GRAPHS.keys() and all(p.stat().st_size > 1e5 for p in paths.values())


def test_it_is_fine_tuned_at_its_own_size(bundle, stock, demo_dataset, tmp_path):
    shots = read_shots([demo_dataset], ["test"], bundle.parts)
    photographs = Photographs(shots, stock.subjects, bundle.detector_scale)
    for name, trained in train_on_photographs(bundle, stock, photographs, 1e-4, tmp_path).items():
        before = load_network(bundle, name).state_dict()
        after = trained.net.state_dict()
        assert [w.shape for w in before.values()] == [w.shape for w in after.values()]
        assert sum(not before[key].equal(after[key]) for key in before) > len(before) / 2


def test_a_size_from_a_later_release_is_named(demo):
    with pytest.raises(Fs6dError, match=r"unknown size, 'huge'\. Upgrade"):
        load_network(demo.with_notes(size="huge"), "detector")
