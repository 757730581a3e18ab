import pytest

from fs6d_edge import PoseEstimator


@pytest.fixture
def new_estimator(estimator, camera):
    """Makes an estimator with nothing in its memory, on a demo model that is loaded only once."""

    def make(camera=camera, **options):
        return PoseEstimator(estimator.model, camera, **options)

    return make
