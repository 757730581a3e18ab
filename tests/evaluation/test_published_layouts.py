"""BOP's datasets as they are published, made from the rendered one."""

import json
import shutil

import cv2
import pytest

from tests.helpers import table

SPLIT = "test_primesense"
# The first so many images of each scene are targets.
TARGETS_BY_SCENE = {1: 6, 20: 2}


def make_grey(scene):
    (scene / "gray").mkdir()
    for path in (scene / "rgb").iterdir():
        pixels = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        cv2.imwrite(str(scene / f"gray/{path.stem}.png"), pixels)
    shutil.rmtree(scene / "rgb")


def save_as_on_windows(path):
    text = json.dumps(json.loads(path.read_text()), indent=1, sort_keys=True)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")


@pytest.fixture(scope="module")
def like_t_less(demo_dataset, tmp_path_factory):
    """Two scenes, one of them grey PNGs, a targets file, and models_cad; saved on Windows."""
    root = tmp_path_factory.mktemp("tless")
    shutil.copytree(demo_dataset / "models", root / "models_cad")
    for scene in TARGETS_BY_SCENE:
        shutil.copytree(demo_dataset / "test/000001", root / SPLIT / f"{scene:06d}")
    make_grey(root / SPLIT / "000020")
    targets = [
        {"im_id": image, "inst_count": 1, "obj_id": 1, "scene_id": scene}
        for scene, count in TARGETS_BY_SCENE.items()
        for image in range(count)
    ]
    (root / "test_targets_bop19.json").write_text(json.dumps(targets))
    for path in root.rglob("*.json"):
        save_as_on_windows(path)
    return root


def test_only_the_targets_are_scored(cli_here, like_t_less):
    targets, add, *_ = table(cli_here("eval", like_t_less, "--split", SPLIT).stdout)["1"]
    assert targets == 8
    assert add >= 62.5


def test_anyones_boxes_can_stand_in_for_the_detectors(
    cli_here, like_t_less, demo_dataset, tmp_path
):
    """Half of the targets have a box, and each box is also given for an unknown object."""
    details = json.loads((demo_dataset / "test/000001/scene_gt_info.json").read_text())
    rows = [
        {
            "scene_id": 1,
            "image_id": image,
            "category_id": bop_id,
            "score": 0.9,
            "bbox": details[str(image)][0]["bbox_obj"],
        }
        for image in range(4)
        for bop_id in (1, 7)
    ]
    (tmp_path / "boxes.json").write_text(json.dumps(rows))
    done = cli_here("eval", like_t_less, "--split", SPLIT, "--boxes", "boxes.json")
    targets, add, *_ = table(done.stdout)["1"]
    assert targets == 8
    assert 37.5 <= add <= 50


def test_a_detection_file_without_boxes_says_what_it_lacks(cli_here, like_t_less, tmp_path):
    (tmp_path / "boxes.json").write_text('[{"score": 1}]')
    done = cli_here("eval", like_t_less, "--split", SPLIT, "--boxes", "boxes.json", status=1)
    assert "'bbox' is missing" in done.stderr
