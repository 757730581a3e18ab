import cv2
import numpy as np
import pytest

from fs6d_edge import DEMO_BUNDLE, Camera, Fs6dError, PoseEstimator
from fs6d_edge.backends import gpu_name
from fs6d_edge.core.images import list_images, read_image
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.evaluation.bop import read_split
from fs6d_edge.meshes import paper_solid
from fs6d_edge.profiling.altered_frames import OTHER_CAMERAS, resampling
from tests.helpers import table
from tests.rendering.clip import desk, true_pose

CORNERS_M = paper_solid.corners() / 1000
ADD_COLUMN = 1


def error_m(pose, truth):
    """The mean distance of the corners from where a true pose, or each of several, has them."""
    corners = Rigid.from_matrix(pose.T_camera_object).apply(CORNERS_M)
    return np.linalg.norm(corners - truth.apply(CORNERS_M), axis=-1).mean(-1)


def truth_in_clip(index):
    return Rigid.from_matrix(true_pose(index))


def middle_of(pose):
    return pose.box.reshape(2, 2).mean(0)


def test_every_frame_of_the_clip_has_one_right_pose(estimator, clip):
    for index, rgb in enumerate(clip):
        (pose,) = estimator.estimate(rgb)
        assert pose.object == "demo"
        assert error_m(pose, truth_in_clip(index)) < 0.01
        assert 0 < pose.sigma.sideways_m < 0.003
        assert 0 < pose.sigma.depth_m < 0.01


def test_add_is_over_90_on_pyrender_frames_over_photographs(opengl, data, cli_here, tmp_path):
    from tests.rendering.dataset import read_photographs, write_dataset

    write_dataset(tmp_path / "set", read_photographs(data / "empty_scenes"), 100, seed=7)
    scores = table(cli_here("eval", "set").stdout)
    assert scores["mean"][ADD_COLUMN] >= 90


@pytest.mark.parametrize("other", OTHER_CAMERAS.values())
def test_another_camera_gives_the_same_pose(new_estimator, camera, clip, other):
    rgb = cv2.remap(clip[12], *resampling(camera, other), cv2.INTER_LINEAR)
    (pose,) = new_estimator(other).estimate(rgb)
    assert error_m(pose, truth_in_clip(12)) < 0.005


def test_more_instances_than_a_batch_are_each_found_once(new_estimator, clip):
    (original,) = new_estimator().estimate(clip[30])
    side = 160
    left, top = middle_of(original).astype(int) - side // 2
    mosaic = np.tile(clip[30][top : top + side, left : left + side], (3, 4, 1))
    narrow = Camera.from_field_of_view(30, 640, 480)

    poses = new_estimator(narrow, min_confidence=0.05).estimate(mosaic)

    cells = sorted(tuple(middle_of(pose) // side) for pose in poses)
    assert cells == [(column, row) for column in range(4) for row in range(3)]


def test_a_frame_without_the_object_gives_no_pose(estimator):
    noise = np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype=np.uint8)
    black = np.zeros_like(noise)
    white = np.full_like(noise, 255)
    desks = [desk(seed) for seed in range(10)]
    for rgb in [noise, black, white, *desks]:
        assert estimator.estimate(rgb) == []


def test_photographs_without_the_object_rarely_give_a_pose(new_estimator, data):
    estimator = new_estimator(Camera.from_field_of_view(60, 512, 512))
    photographs = map(read_image, list_images(data / "empty_scenes"))
    alarms = [bool(estimator.estimate(rgb)) for rgb in photographs]
    assert np.mean(alarms) <= 0.01


def test_a_strided_view_reads_like_a_copy(estimator, clip):
    bgr = np.ascontiguousarray(clip[0][..., ::-1])
    (from_view,) = estimator.estimate(bgr[..., ::-1])
    (from_copy,) = estimator.estimate(clip[0])
    assert np.array_equal(from_view.T_camera_object, from_copy.T_camera_object)


@pytest.mark.parametrize(
    "frame", [None, np.zeros((480, 640, 3)), np.zeros((3, 480, 640), np.uint8)]
)
def test_a_frame_of_the_wrong_kind_is_refused(estimator, frame):
    with pytest.raises(Fs6dError, match="uint8 RGB"):
        estimator.estimate(frame)


@pytest.mark.parametrize(
    "option",
    [{"backend": "tensorrt"}, {"backend": "cuda"}, {"backend": "tpu"}, {"precision": "int4"}],
)
def test_what_cannot_be_had_is_an_error_and_not_a_fallback(camera, option):
    if gpu_name():
        pytest.skip("this machine has a GPU")
    with pytest.raises(Fs6dError):
        PoseEstimator(DEMO_BUNDLE, camera, **option)


def test_touching_copies_are_each_found_once(opengl, new_estimator, tmp_path):
    from tests.rendering.dataset import write_dataset

    frames = 12
    copies = 5
    write_dataset(tmp_path, [desk(seed) for seed in range(4)], frames, copies=copies)
    estimator = new_estimator(Camera.load(tmp_path / "camera.json"))
    right = 0
    for frame in read_split(tmp_path, "test"):
        truths = Rigid.stack(truth.pose for truth in frame.truths)
        poses = estimator.estimate(read_image(frame.path))
        errors = np.array([error_m(pose, truths) for pose in poses])
        nearest_truths = errors.argmin(1)
        assert len(set(nearest_truths)) == len(poses)
        right += (errors.min(1) < 0.01).sum()
    assert right >= 0.7 * frames * copies
