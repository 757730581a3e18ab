import sys

import pytest

from fs6d_edge.core.bundle import Bundle


@pytest.fixture(scope="session")
def released(released_bundle):
    """The format-1 bundle that version 0.1 shipped, loaded."""
    return Bundle.load(released_bundle)


@pytest.fixture(scope="module", params=["demo", "released"])
def trained(request):
    """Each real bundle in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def trt(monkeypatch):
    """The real TensorRT for RTX, on a machine that has no GPU and no other TensorRT."""
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setitem(sys.modules, "cuda.bindings.runtime", None)
    return pytest.importorskip("tensorrt_rtx")
