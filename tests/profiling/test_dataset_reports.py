"""The reports and experiments that read a dataset, on a few renders of the demo object."""

import json
import re
import shutil

import pytest

from fs6d_edge import DEMO_BUNDLE
from fs6d_edge.core.images import read_image, write_image
from fs6d_edge.evaluation.bop import read_split

pytest.importorskip("torch")

from fs6d_edge.profiling import accuracy_report, label_report, unseen_report
from fs6d_edge.profiling.paper import __main__ as paper
from fs6d_edge.training.preparing.subjects import subjects_of

TRAIN_IMAGES = 8
TEST_IMAGES = 3


@pytest.fixture(scope="module")
def dataset(opengl, tmp_path_factory):
    """Its test split is the first few images of its train split."""
    from tests.rendering.clip import desk
    from tests.rendering.dataset import write_dataset

    folder = write_dataset(tmp_path_factory.mktemp("dataset"), [desk()], TRAIN_IMAGES)
    shutil.copytree(folder / "test", folder / "train")
    targets = [{"scene_id": 1, "im_id": image} for image in range(TEST_IMAGES)]
    (folder / "test_targets_bop24.json").write_text(json.dumps(targets))
    write_image(folder / "empty/desk.png", desk())
    return folder


def rows_of(table):
    """The cells of each line of a printed table, by its first."""
    lines = [re.split(r" {2,}", line) for line in table.splitlines()]
    return {title: cells for title, *cells in lines}


def test_the_accuracy_report_finds_the_object_only_where_it_is(dataset, tmp_path, capsys):
    plot = tmp_path / "confidence.png"
    accuracy_report.main(dataset, "test", dataset / "empty", [DEMO_BUNDLE], plot)
    column = {title: cell for title, (cell,) in rows_of(capsys.readouterr().out).items()}
    through_each_camera = [float(cell) for title, cell in column.items() if title.startswith("ADD")]
    assert len(through_each_camera) == 3
    assert min(through_each_camera) > 60
    assert abs(float(column["depth bias, % of distance"])) < 2
    assert column["empty photographs with a pose"] == "0 of 1"
    assert column["painted-out frames with a pose"] == f"0 of {TEST_IMAGES}"
    assert read_image(plot).std() > 10


def test_the_label_report_recovers_the_truth_from_the_cameras_motion(dataset, tmp_path, capsys):
    label_report.main(dataset, DEMO_BUNDLE, tmp_path / "labelled")
    line = re.fullmatch(r"(\d+) labels, .*: ADD (.*) diameter, (.*)°\n", capsys.readouterr().out)
    count, add, degrees = map(float, line.groups())
    assert count == len(read_split(tmp_path / "labelled", "train"))
    assert count >= TRAIN_IMAGES - 1
    assert add < 0.03
    assert degrees < 2


def test_the_unseen_report_is_far_above_chance_on_a_seen_object(demo, stock, monkeypatch, capsys):
    monkeypatch.setattr(unseen_report, "load_subjects", lambda *_: subjects_of(demo))
    monkeypatch.setattr(unseen_report, "Stock", lambda *_: stock)
    monkeypatch.setattr(unseen_report, "_VIEWS", 48)
    monkeypatch.setattr(unseen_report, "_QUERIES", 16)
    unseen_report.main(models=None, bundle=DEMO_BUNDLE)
    rows = rows_of(capsys.readouterr().out)
    assert rows["object"] == ["within 10°, %", "within 30°, %"]
    assert rows["mean"] == rows["demo"]
    within_10, within_30 = map(float, rows["demo"])
    assert within_10 < within_30
    assert within_30 > 40  # chance is 7


def test_the_papers_experiments_write_their_tables_and_resume(dataset, tmp_path, capsys):
    def run():
        paper.main(dataset, DEMO_BUNDLE, DEMO_BUNDLE, tmp_path, only=["thresholds", "refinement"])
        return capsys.readouterr()

    first = run()
    lines = [line.strip("| ").split(" | ") for line in first.out.splitlines()]
    rows = {title: cells for title, *cells in lines}
    assert rows["Threshold, degrees"] == ["2", "5", "10", "15", "30"]
    by_threshold = [cells for title, cells in rows.items() if title.endswith("boxes, %")]
    assert len(by_threshold) == 8
    for cells in by_threshold:
        percentages = list(map(float, cells))
        assert percentages == sorted(percentages)
        assert percentages[-1] > 60
    assert min(map(float, rows["ADD(-S), %"])) > 60
    assert (tmp_path / "paper.md").read_text() + "\n" == first.out
    assert read_image(tmp_path / "paper.png").std() > 10

    second = run()
    assert second.out == first.out
    assert "Refinement: fine-tuned" in first.err
    assert "Refinement" not in second.err
