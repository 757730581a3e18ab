"""Each size goes through export, INT8, TensorRT and training. The weights are a pattern."""

from pathlib import Path

import numpy as np
import pytest

from fs6d_edge import Fs6dError
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import GRAPHS
from fs6d_edge.export.engines import Target, ensure_engines
from fs6d_edge.export.parity import check_parity
from fs6d_edge.export.precision import graphs_at, on_cpu
from fs6d_edge.export.stored_networks import load_network
from fs6d_edge.training.finetuning import train_on_photographs
from fs6d_edge.training.photographs.pool import Photographs
from fs6d_edge.training.photographs.shots import read_shots
from tests.fixtures.tiny_bundle import tiny_bundle

SMALL = Path(__file__).parents[1] / "fixtures/format-2.fs6d"


def assert_detector_takes_the_least_and_the_greatest_frame(bundle, backend):
    for height, width in [(64, 64), (96, bundle.bounds.greatest["width"])]:
        feeds = {"image": np.zeros((1, height, width, 3), np.uint8)}
        boxes = backend.run(("detector",), feeds, ("detections",))["detections"]
        assert boxes.shape == (64, 6)
        assert np.isfinite(boxes).all()


def assert_engines_build(bundle, precision):
    paths = ensure_engines(graphs_at(bundle, precision), bundle.bounds, Target("8.6"), print)
    assert paths.keys() == GRAPHS.keys()
    assert all(path.stat().st_size > 1e5 for path in paths.values())


def assert_is_fine_tuned_at_its_own_size(bundle, stock, dataset, checkpoints):
    shots = read_shots([dataset], ["test"], bundle.parts)
    photographs = Photographs(shots, stock.subjects, bundle.detector_scale)
    networks = train_on_photographs(bundle, stock, photographs, 1e-4, checkpoints)
    for name, trained in networks.items():
        before = load_network(bundle, name).state_dict()
        after = trained.net.state_dict()
        assert [one.shape for one in before.values()] == [one.shape for one in after.values()]
        changed = [key for key in before if not before[key].equal(after[key])]
        assert len(changed) > len(before) / 2


@pytest.mark.parametrize("size", ["small", "large"])
def test_a_size_runs_builds_engines_and_is_fine_tuned(size, trt, stock, demo_dataset, tmp_path):
    """One test for all the steps, so that no two workers each export the large networks."""
    bundle = Bundle.load(SMALL) if size == "small" else tiny_bundle(size)
    in_fp32 = on_cpu(bundle, "fp32")
    assert max(check_parity(in_fp32, bundle.reference.tensors()).values()) < 0.2
    assert_detector_takes_the_least_and_the_greatest_frame(bundle, in_fp32)
    assert_detector_takes_the_least_and_the_greatest_frame(bundle, on_cpu(bundle, "int8"))
    assert_engines_build(bundle, "fp16")
    assert_engines_build(bundle, "int8")
    assert_is_fine_tuned_at_its_own_size(bundle, stock, demo_dataset, tmp_path)


def test_a_size_from_a_later_release_is_named(demo):
    with pytest.raises(Fs6dError, match=r"unknown size, 'huge'\. Upgrade"):
        load_network(demo.with_notes(size="huge"), "detector")
