import pytest

from fs6d_edge.backends import open_backend
from fs6d_edge.export.parity import check_graph
from fs6d_edge.profiling.altered_bundles import with_views


@pytest.mark.parametrize("views", [500, 16000])
def test_a_resized_codebook_passes_the_check_that_gpus_and_int8_start_with(demo, views):
    bundle = with_views(demo, views)
    assert bundle.codebook.vectors.shape[1] == views
    deviations = check_graph(open_backend(bundle, "cpu"), "retrieval", bundle.reference.tensors())
    assert max(deviation.share for deviation in deviations) <= 1
