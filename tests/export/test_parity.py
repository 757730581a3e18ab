"""Parity passes sound graphs with room to spare, and fails each planted fault in each precision.

How plain a fault is depends on the weights, so these use the released bundle, which never changes.
"""

from functools import cache

import numpy as np
import onnx
import pytest

from fs6d_edge import Fs6dError
from fs6d_edge.core.graphs import GRAPHS
from fs6d_edge.export import parity
from fs6d_edge.export.parity import check_graph, check_parity, warm_up
from fs6d_edge.export.precision import graphs_at, on_cpu
from fs6d_edge.runtime.backends.onnx_cpu import OnnxCpuBackend

FORMS = [("fp32", "cpu"), ("fp16", "cpu"), ("int8", "cpu"), ("int8", "tensorrt")]


def scaled(channels, index):
    channels[index] *= 0.6


def zeroed(channels, index):
    channels[index] = 0


def swapped(channels, index):
    other = (index + 1) % len(channels)
    channels[[index, other]] = channels[[other, index]]


def shifted(channels, index):
    """A map moves one pixel to the right, and any other channel by half of its greatest value."""
    if channels[index].ndim > 2:
        channels[index] = np.roll(channels[index], 1, -1)
    else:
        channels[index] += 0.5 * np.abs(channels[index]).max()


FAULTS = [scaled, zeroed, swapped, shifted]
# Each output, the axis of its channels, and those to spoil. Of a vector, it is the strongest.
CHANNELS = {
    "detections": (1, [0, 2, 3, 4, 5]),
    "viewpoint": (1, None),
    "query_map": (1, range(16)),
    "template_maps": (2, range(16)),
    "cos_sin": (2, range(2)),
    "scores": (1, None),
    "maps": (1, range(7)),
    "translation_code": (1, None),
}


class Spoilt:
    """A backend that remembers its real outputs, and gives them with one changed."""

    def __init__(self, backend):
        self.name = backend.name
        self.precision = backend.precision
        self.change = None
        self._backend = backend
        self._outputs = {}

    def run(self, graphs, feeds, wanted):
        key = tuple(wanted), *(array.tobytes() for array in feeds.values())
        if key not in self._outputs:
            self._outputs[key] = self._backend.run(graphs, feeds, wanted)
        outputs = {name: array.copy() for name, array in self._outputs[key].items()}
        if self.change:
            self.change(outputs)
        return outputs


@pytest.fixture(scope="module")
def reference(released):
    return released.reference.tensors()


@pytest.fixture(scope="module")
def opened(released):
    return cache(lambda form: Spoilt(on_cpu(released, *form)))


@pytest.fixture(params=FORMS, ids="-".join)
def form(request):
    return request.param


@pytest.fixture
def backend(opened, form):
    """A sound backend, until its `change` is set."""
    spoilt = opened(form)
    spoilt.change = None
    return spoilt


def is_caught(backend, reference, tensor, change):
    graph = next(name for name, spec in GRAPHS.items() if tensor in spec.outputs)
    backend.change = lambda outputs: change(outputs[tensor])
    try:
        check_graph(backend, graph, reference)
    except Fs6dError as error:
        return f"The {graph} graph on cpu in {backend.precision} differs" in str(error)
    return False


def strongest_channel(array, axis):
    channels = np.abs(np.moveaxis(array, axis, 0))
    return channels.reshape(len(channels), -1).mean(1).argmax()


def in_channel(fault, axis, index):
    return lambda array: fault(np.moveaxis(array, axis, 0), index)


def test_sound_graphs_pass_with_room_to_spare(backend, reference, monkeypatch):
    shares = check_parity(backend, reference)
    assert 0 < max(shares.values()) < (0.5 if backend.precision == "int8" else 0.2)
    monkeypatch.setattr(parity, "BATCH_SIZES", (1,))
    warm_up(backend, reference)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_any_channel_is_caught(backend, reference, fault):
    missed = []
    for tensor, (axis, indices) in CHANNELS.items():
        for index in indices or [strongest_channel(reference[tensor], axis)]:
            if not is_caught(backend, reference, tensor, in_channel(fault, axis, index)):
                missed.append((tensor, index))
    assert missed == []


def test_wrong_indices_blank_scores_and_a_single_nan_are_caught(backend, reference):
    views = reference["similarity"].shape[1]
    changes = [
        ("detections", lambda rows: np.add(rows[:, 1], 1, out=rows[:, 1])),
        ("detections", lambda rows: np.copyto(rows[-1], [0.99, 0, 5, 5, 50, 50])),
        ("candidates", lambda indices: np.copyto(indices, (indices + 1) % views)),
        ("candidates", lambda indices: np.copyto(indices, indices + views)),
        ("candidates", lambda indices: np.copyto(indices, indices[:, :1])),
        ("scores", lambda scores: scores.fill(0)),
        *((tensor, lambda array: array.put(-1, np.nan)) for tensor in CHANNELS),
    ]
    missed = [name for name, change in changes if not is_caught(backend, reference, name, change)]
    assert missed == []


def test_sampling_the_nearest_pixel_is_caught(released, reference, form):
    precision, _ = form
    model = onnx.load_model_from_string(graphs_at(released, *form)["verification"])
    sampler = next(node for node in model.graph.node if node.op_type == "GridSample")
    mode = next(attribute for attribute in sampler.attribute if attribute.name == "mode")
    mode.s = b"nearest"
    graphs = {"verification": model.SerializeToString()}
    wrong = OnnxCpuBackend(graphs, precision, released.codebook.tensors())
    with pytest.raises(Fs6dError, match=r"verification graph .* scores by 0\.\d+ in logits"):
        check_graph(wrong, "verification", reference)


@pytest.mark.parametrize("tensor", ["maps", "candidates", "cos_sin", "scores"])
def test_a_fault_in_only_the_last_row_of_a_full_batch_is_caught(
    backend, reference, monkeypatch, tensor
):
    monkeypatch.setattr(parity, "BATCH_SIZES", (8,))
    monkeypatch.setattr(parity, "WARM_UP_RUNS", 0)  # a CPU records nothing

    def change(outputs):
        if tensor in outputs:
            outputs[tensor][7] *= -1

    backend.change = change
    with pytest.raises(Fs6dError, match="A batch of 8"):
        warm_up(backend, reference)
