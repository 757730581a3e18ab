import numpy as np
import pytest

from fs6d_edge import Fs6dError
from fs6d_edge.cameras.extrinsics import read_extrinsics

T = np.array([[0.7071, -0.7071, 0, 0.5], [0.7071, 0.7071, 0, -0.25], [0, 0, 1, 1], [0, 0, 0, 1]])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("e.yaml", f"T_base_camera: {T.tolist()}"),
        ("e.json", f'{{"T_camera_robot": {np.linalg.inv(T).tolist()}}}'),
        ("e.json", str(T.tolist())),
        ("e.txt", "\n".join(" ".join(map(str, row)) for row in T)),
    ],
)
def test_each_spelling_gives_an_exact_rigid_transform(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    found = read_extrinsics(tmp_path / name)
    assert np.allclose(found, T, atol=1e-4)
    assert np.linalg.det(found) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (T.T, "last 0 0 0 1"),
        (T * [1, 1, -1, 1], "not a rotation"),
        (T + np.eye(4, k=3) * 500, "in metres"),
        (T * np.nan, "damaged"),
    ],
)
def test_a_matrix_that_is_no_pose_is_refused(tmp_path, matrix, cause):
    np.savetxt(tmp_path / "e.txt", matrix)
    with pytest.raises(Fs6dError, match=cause):
        read_extrinsics(tmp_path / "e.txt")


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("T_camera_to_base", "two ways"),
        ("T_camera2base", "two ways"),
        ("T_camera_in_base", "two ways"),
        ("T_camera_wrt_world", "two ways"),
        ("T_base_to_camera", "two ways"),
        ("T_base2camera", "two ways"),
        ("T_link6_camera", "no fixed frame"),
        ("T_flange_camera", "on the arm"),
        ("T_camera_tool0", "on the arm"),
        ("T_ee_camera", "on the arm"),
    ],
)
def test_a_name_that_is_unclear_or_of_a_moving_frame_is_refused(tmp_path, key, cause):
    (tmp_path / "e.yaml").write_text(f"{key}: {T.tolist()}")
    with pytest.raises(Fs6dError, match=cause):
        read_extrinsics(tmp_path / "e.yaml")
