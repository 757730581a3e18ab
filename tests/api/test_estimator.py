import subprocess
import sys

import cv2
import numpy as np
import pytest

from fs6d_edge import DEMO_BUNDLE, Camera, Fs6dError, PoseEstimator
from fs6d_edge.backends import gpu_name
from fs6d_edge.core.geometry import transform
from fs6d_edge.core.images import list_images, read_image
from fs6d_edge.evaluation.bop import read_split
from fs6d_edge.meshes import paper_solid
from fs6d_edge.profiling.altered_frames import OTHER_CAMERAS, resampling
from tests.helpers import CLIP, INTRINSICS, table
from tests.rendering.clip import desk, true_pose

CORNERS = paper_solid.corners() / 1000


def error_m(pose, index):
    return np.linalg.norm(
        transform(pose.T_camera_object, CORNERS) - transform(true_pose(index), CORNERS), axis=1
    ).mean()


def test_every_frame_of_the_clip_has_one_right_pose(estimator, clip):
    for index, rgb in enumerate(clip):
        (pose,) = estimator.estimate(rgb)
        assert pose.object == "demo" and error_m(pose, index) < 0.01
        assert 0 < pose.sigma.sideways_m < 0.003
        assert 0 < pose.sigma.depth_m < 0.01


def test_add_is_over_90_on_pyrender_frames_over_photographs(opengl, data, cli, tmp_path):
    from tests.rendering.dataset import read_photographs, write_dataset

    write_dataset(tmp_path / "set", read_photographs(data / "empty_scenes"), 100, seed=7)
    assert table(cli("eval", "set").stdout)["mean"][1] >= 90


@pytest.mark.parametrize("other", OTHER_CAMERAS.values())
def test_another_camera_gives_the_same_pose(camera, clip, other):
    (pose,) = PoseEstimator(DEMO_BUNDLE, other).estimate(
        cv2.remap(clip[12], *resampling(camera, other), cv2.INTER_LINEAR)
    )
    assert error_m(pose, 12) < 0.005


def test_more_instances_than_a_batch_are_each_found_once(clip, estimator):
    x, y = (estimator.estimate(clip[30])[0].box.reshape(2, 2).mean(0)).astype(int)
    mosaic = np.tile(clip[30][y - 80 : y + 80, x - 80 : x + 80], (3, 4, 1))
    poses = PoseEstimator(
        DEMO_BUNDLE, Camera.from_field_of_view(20, 640, 480), min_confidence=0.05
    ).estimate(mosaic)
    cells = sorted(tuple(pose.box.reshape(2, 2).mean(0) // 160) for pose in poses)
    assert cells == [(column, row) for column in range(4) for row in range(3)]


def test_a_frame_without_the_object_gives_no_pose(estimator):
    noise = np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype=np.uint8)
    frames = [noise, noise * 0, noise | 255, *(desk(seed) for seed in range(10))]
    assert [pose for rgb in frames for pose in estimator.estimate(rgb)] == []


def test_photographs_without_the_object_rarely_give_a_pose(data):
    estimator = PoseEstimator(DEMO_BUNDLE, Camera.from_field_of_view(60, 512, 512))
    alarms = [
        bool(estimator.estimate(read_image(path))) for path in list_images(data / "empty_scenes")
    ]
    assert np.mean(alarms) <= 0.01


def test_a_strided_view_reads_like_a_copy(estimator, clip):
    view = np.ascontiguousarray(clip[0][..., ::-1])[..., ::-1]
    assert np.array_equal(*(estimator.estimate(rgb)[0].T_camera_object for rgb in (view, clip[0])))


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


def test_run_and_the_api_import_no_training_package(tmp_path):
    program = f"""
import sys
from fs6d_edge import DEMO_BUNDLE, Camera, PoseEstimator
from fs6d_edge.cli.main import app
from fs6d_edge.cameras.sources import open_source
frame = next(iter(open_source({str(CLIP)!r})))
assert PoseEstimator(DEMO_BUNDLE, Camera.load({str(INTRINSICS)!r})).estimate(frame.rgb)
outputs = ["--output", "p.jsonl", "--record", "o.mp4"]
app(["run", "--input", {str(CLIP)!r}, *outputs], standalone_mode=False)
print(*sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    imported = set(done.stdout.splitlines()[-1].split())
    assert "onnxruntime" in imported
    assert not imported & {"torch", "trimesh", "numba", "scipy", "timm", "matplotlib", "OpenGL"}


def test_touching_copies_are_each_found_once(opengl, tmp_path):
    from tests.rendering.dataset import write_dataset

    write_dataset(tmp_path, [desk(n) for n in range(4)], 12, copies=5)
    estimator, right = PoseEstimator(DEMO_BUNDLE, Camera.load(tmp_path / "camera.json")), 0
    for frame in read_split(tmp_path, "test"):
        true = transform(np.stack([truth.pose.rows for truth in frame.truths]), CORNERS)
        errors = np.array(
            [
                np.linalg.norm(transform(pose.T_camera_object, CORNERS) - true, axis=2).mean(1)
                for pose in estimator.estimate(read_image(frame.path))
            ]
        )
        assert len(set(errors.argmin(1))) == len(errors)
        right += (errors.min(1) < 0.01).sum()
    assert right >= 0.7 * 12 * 5
