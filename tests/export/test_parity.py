"""Parity passes sound graphs with room to spare, and fails each planted fault in each precision."""

from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pytest

from fs6d_edge import DEMO_BUNDLE, Fs6dError
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import GRAPHS
from fs6d_edge.export import parity
from fs6d_edge.export.parity import check_graph, check_parity, warm_up
from fs6d_edge.export.precision import on_cpu

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format-1.fs6d"
FORMS = [("fp32", "cpu"), ("fp16", "cpu"), ("int8", "cpu"), ("int8", "tensorrt")]
in_each_form = pytest.mark.parametrize("form", FORMS, ids="-".join)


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
def opened():
    @cache
    def start(path, form):
        bundle = Bundle.load(path)
        return Spoilt(on_cpu(bundle, *form)), bundle.reference.tensors()

    def sound(path, form):
        backend, reference = start(path, form)
        backend.change = None
        return backend, reference

    return sound


def is_caught(backend, reference, tensor, change):
    graph = next(name for name, spec in GRAPHS.items() if tensor in spec.outputs)
    backend.change = lambda outputs: change(outputs[tensor])
    try:
        check_graph(backend, graph, reference)
    except Fs6dError as error:
        return f"The {graph} graph on cpu in {backend.precision} differs" in str(error)
    return False


def missed(backend, reference, fault, channels):
    """The channels in which `fault` passes the check."""
    passed = []
    for tensor, (axis, indices) in channels.items():
        strengths = np.abs(np.moveaxis(reference[tensor], axis, 0))
        strongest = strengths.reshape(len(strengths), -1).mean(1).argmax()
        for index in indices or [strongest]:

            def change(array, axis=axis, index=index):
                fault(np.moveaxis(array, axis, 0), index)

            if not is_caught(backend, reference, tensor, change):
                passed.append((tensor, index))
    return passed


@in_each_form
@pytest.mark.parametrize("path", [DEMO_BUNDLE, FORMAT_1], ids=lambda path: path.stem)
def test_sound_graphs_pass_with_room_to_spare(opened, monkeypatch, path, form):
    backend, reference = opened(path, form)
    shares = check_parity(backend, reference)
    assert 0 < max(shares.values()) < (0.5 if backend.precision == "int8" else 0.2)
    monkeypatch.setattr(parity, "BATCH_SIZES", (1,))
    warm_up(backend, reference)


@in_each_form
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_any_channel_is_caught(opened, form, fault):
    assert missed(*opened(DEMO_BUNDLE, form), fault, CHANNELS) == []


@in_each_form
@pytest.mark.parametrize("fault", [scaled, zeroed, swapped])
def test_faults_are_caught_in_a_bundle_of_the_first_format(opened, form, fault):
    """Its networks are untrained, so only some channels are strong, and unlike the next."""
    channels = {
        "detections": (1, [2, 3, 4, 5]),
        "query_map": (1, [1, 6]),
        "cos_sin": (2, range(2)),
        "maps": (1, [3, 4, 5, 6]),
    }
    backend, reference = opened(FORMAT_1, form)
    assert missed(backend, reference, fault, channels) == []
    assert is_caught(backend, reference, "scores", lambda scores: scores.fill(0))


@in_each_form
def test_wrong_indices_and_a_single_nan_are_caught(opened, form):
    backend, reference = opened(DEMO_BUNDLE, form)
    views = reference["similarity"].shape[1]
    changes = [
        ("detections", lambda rows: np.add(rows[:, 1], 1, out=rows[:, 1])),
        ("detections", lambda rows: np.copyto(rows[-1], [0.99, 0, 5, 5, 50, 50])),
        ("candidates", lambda indices: np.copyto(indices, (indices + 1) % views)),
        ("candidates", lambda indices: np.copyto(indices, indices + views)),
        ("candidates", lambda indices: np.copyto(indices, indices[:, :1])),
        *((tensor, lambda array: array.put(-1, np.nan)) for tensor in CHANNELS),
    ]
    assert [
        name for name, change in changes if not is_caught(backend, reference, name, change)
    ] == []


@in_each_form
def test_sampling_the_nearest_pixel_is_caught(demo, form):
    model = onnx.load_model_from_string(demo.graph("verification"))
    sampler = next(node for node in model.graph.node if node.op_type == "GridSample")
    next(a for a in sampler.attribute if a.name == "mode").s = b"nearest"
    wrong = demo.with_graphs({"verification": model.SerializeToString()})
    with pytest.raises(Fs6dError, match=r"verification graph .* scores by 0\.\d+ in logits"):
        check_parity(on_cpu(wrong, *form), demo.reference.tensors())


@in_each_form
@pytest.mark.parametrize("tensor", ["maps", "candidates", "cos_sin", "scores"])
def test_a_fault_in_only_the_last_row_of_a_full_batch_is_caught(opened, monkeypatch, form, tensor):
    backend, reference = opened(DEMO_BUNDLE, form)
    monkeypatch.setattr(parity, "BATCH_SIZES", (8,))

    def change(outputs):
        if tensor in outputs:
            outputs[tensor][7] *= -1

    backend.change = change
    with pytest.raises(Fs6dError, match="A batch of 8"):
        warm_up(backend, reference)
