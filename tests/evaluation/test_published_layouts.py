"""BOP's datasets as they are published, made from the rendered one."""

import json
import shutil

import cv2
import pytest

from tests.helpers import table


@pytest.fixture
def like_t_less(demo_dataset, tmp_path):
    """Two scenes, one of them grey PNGs, a targets file, and models_cad; saved on Windows."""
    root, source = tmp_path / "tless", demo_dataset / "test/000001"
    shutil.copytree(demo_dataset / "models", root / "models_cad")
    for scene in ("000001", "000020"):
        shutil.copytree(source, root / "test_primesense" / scene)
    (grey := root / "test_primesense/000020/gray").mkdir()
    for path in (grey.parent / "rgb").iterdir():
        cv2.imwrite(str(grey / f"{path.stem}.png"), cv2.imread(str(path), 0))
    shutil.rmtree(grey.parent / "rgb")
    targets = [
        {"im_id": n, "inst_count": 1, "obj_id": 1, "scene_id": s}
        for s, count in ((1, 6), (20, 2))
        for n in range(count)
    ]
    (root / "test_targets_bop19.json").write_text(json.dumps(targets))
    for path in root.rglob("*.json"):
        text = json.dumps(json.loads(path.read_text()), indent=1, sort_keys=True)
        path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    return root


def test_only_the_targets_are_scored_with_anyones_boxes(cli, like_t_less, demo_dataset, tmp_path):
    boxes = json.loads((demo_dataset / "test/000001/scene_gt_info.json").read_text())
    rows = [
        {
            "scene_id": 1,
            "image_id": n,
            "category_id": kind,
            "score": 0.9,
            "bbox": boxes[str(n)][0]["bbox_obj"],
        }
        for n in range(4)
        for kind in (1, 7)
    ]
    (tmp_path / "boxes.json").write_text(json.dumps(rows))
    own, theirs = (
        table(cli("eval", like_t_less, "--split", "test_primesense", "--boxes", source).stdout)["1"]
        for source in ("detector", "boxes.json")
    )
    assert own[0] == theirs[0] == 8 and own[1] >= 62.5 and 37.5 <= theirs[1] <= 50
    (tmp_path / "boxes.json").write_text('[{"score": 1}]')
    done = cli("eval", like_t_less, "--split", "test_primesense", "--boxes", "boxes.json", status=1)
    assert "'bbox' is missing" in done.stderr
