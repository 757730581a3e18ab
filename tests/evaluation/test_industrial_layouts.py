"""BOP-Industrial's layout, with several sensors and an unlabelled test split."""

import json
import shutil

import cv2
import numpy as np
import pytest

from fs6d_edge import Fs6dError
from fs6d_edge.evaluation.bop import read_split
from fs6d_edge.evaluation.results import read_results
from tests.helpers import table

IMAGES = range(3)


def add_sensor(scene, source, sensor, kind, images):
    """Copy some of the scene `source` into `scene`, under a sensor's names."""
    folder = scene / f"{kind}_{sensor}"
    folder.mkdir(parents=True)
    mode = cv2.IMREAD_COLOR if kind == "rgb" else cv2.IMREAD_GRAYSCALE
    for image in images:
        pixels = cv2.imread(str(source / f"rgb/{image:06d}.jpg"), mode)
        cv2.imwrite(str(folder / f"{image:06d}.png"), pixels)
    for name in ("scene_camera", "scene_gt", "scene_gt_info"):
        entries = json.loads((source / f"{name}.json").read_text())
        kept = {image: entries[str(image)] for image in images}
        (scene / f"{name}_{sensor}.json").write_text(json.dumps(kept))


@pytest.fixture
def industrial(demo_dataset, tmp_path):
    """Like XYZ-IBD: `realsense` is in colour, and `xyz` is grey and sees only two images."""
    root = tmp_path / "xyzibd"
    source = demo_dataset / "test/000001"
    shutil.copytree(demo_dataset / "models", root / "models")
    scene = root / "val/000000"
    add_sensor(scene, source, "realsense", "rgb", IMAGES)
    add_sensor(scene, source, "xyz", "gray", IMAGES[:2])
    shutil.copytree(scene, root / "test/000007", ignore=shutil.ignore_patterns("scene_gt*"))
    return root


def write_targets(root, year, rows):
    path = root / f"test_targets_bop{year}.json"
    path.write_text(json.dumps([{"scene_id": 7} | row for row in rows]))
    return path


def test_each_sensor_has_its_own_pictures_and_labels(cli_here, industrial):
    frames = read_split(industrial, "val", "xyz")
    assert [frame.path.parent.name for frame in frames] == ["gray_xyz"] * 2
    assert all(frame.truths[0].box is not None for frame in frames)
    done = cli_here("eval", industrial, "--split", "val", "--sensor", "realsense")
    targets, add, *_ = table(done.stdout)["1"]
    assert targets == 3
    assert add == 100


def test_a_sole_sensor_needs_no_name(industrial):
    (industrial / "val/000000/scene_camera_realsense.json").unlink()
    assert len(read_split(industrial, "val")) == 2


@pytest.mark.parametrize(
    ("split", "sensor", "message"),
    [
        ("val", None, "several sensors. Give --sensor realsense or xyz"),
        ("val", "photoneo", "no sensor photoneo. Give --sensor realsense or xyz"),
        ("test", "xyz", "no labelled scenes. Give --split val"),
        ("train", None, "no labelled scenes. Give --split val"),
    ],
)
def test_a_wrong_choice_names_the_right_ones(industrial, split, sensor, message):
    with pytest.raises(Fs6dError, match=message):
        read_split(industrial, split, sensor)


def test_a_sensor_is_refused_where_there_are_none(demo_dataset):
    with pytest.raises(Fs6dError, match="Leave --sensor out"):
        read_split(demo_dataset, "test", "xyz")


def test_a_split_without_labels_gets_the_poses_that_labels_would_confirm(
    cli_here, industrial, tmp_path
):
    done = cli_here("eval", industrial, "--sensor", "realsense", "--results", "out.csv")
    assert "no labels" in done.stdout
    by_score = sorted(read_results(tmp_path / "out.csv"), key=lambda result: result.score)
    best = {result.image: result for result in by_score}
    results = [best[image] for image in sorted(best)]
    assert [(one.scene, one.image, one.bop_id) for one in results] == [(7, n, 1) for n in IMAGES]
    for result, frame in zip(results, read_split(industrial, "val", "realsense"), strict=True):
        truth = frame.truths[0].pose
        assert np.allclose(result.pose.translation, truth.translation, atol=0.01)


def test_targets_choose_the_images_and_counts_without_labels(cli_here, industrial, tmp_path):
    def listed(targets_file=None):
        frames = read_split(industrial, "test", "realsense", targets_file, allow_unlabelled=True)
        return {frame.image: frame.targets for frame in frames}

    images_only = write_targets(industrial, 24, [{"im_id": 0}, {"im_id": 2}])
    assert listed() == {0: {}, 2: {}}
    write_targets(industrial, 19, [{"im_id": 1, "obj_id": 1, "inst_count": 1}])
    assert listed() == {1: {1: 1}}
    assert listed(images_only) == {0: {}, 2: {}}
    cli_here("eval", industrial, "--sensor", "realsense", "--results", "out.csv")
    assert [result.image for result in read_results(tmp_path / "out.csv")] == [1]
    with pytest.raises(Fs6dError, match="lists no image"):
        listed(write_targets(industrial, 24, [{"im_id": 9}]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Give --results FILE"),
        (["--results", "out.csv", "--boxes", "truth"], "no labels to take boxes from"),
        (["--from-results", "theirs.csv"], "Give --split val"),
    ],
)
def test_what_needs_labels_says_so(cli_here, industrial, tmp_path, options, message):
    done = cli_here("eval", industrial, "--sensor", "xyz", *options, status=1)
    assert message in done.stderr
    assert not (tmp_path / "out.csv").exists()
