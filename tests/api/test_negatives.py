"""Confidence is low where the demo bundle is wrong, on frames from another renderer."""

import pytest

from tests.rendering.clip import desk

FRAMES = 24


@pytest.fixture(scope="module")
def verdicts(opengl, estimator):
    """For a kind of frame in tests.rendering.negatives, whether each reported pose is right."""
    from tests.rendering import negatives

    backgrounds = [desk(seed) for seed in range(4)]

    def judge(kind):
        frames = getattr(negatives, kind)(backgrounds, FRAMES)
        _, is_right = negatives.reported(estimator, frames).T
        return is_right.astype(bool)

    return judge


def test_the_same_shape_with_another_print_gets_no_pose(verdicts):
    assert len(verdicts("other_print")) == 0


def test_the_unfolded_sheet_mostly_gets_no_pose(verdicts):
    """One of its faces can still pass for the solid. Without impostors, nearly all frames do."""
    assert len(verdicts("flat_sheet")) <= FRAMES / 3


@pytest.mark.parametrize("kind", ["past_range", "heavy_blur"])
def test_a_part_that_is_hard_to_see_gets_a_right_pose_or_none(verdicts, kind):
    assert (~verdicts(kind)).sum() <= 2


def test_a_grey_camera_finds_the_part(verdicts):
    is_right = verdicts("in_grey")
    assert is_right.sum() >= 0.7 * FRAMES
    assert is_right.mean() >= 0.75
