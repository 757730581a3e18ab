"""The metrics, the results file, and the table that `fs6d-edge eval` prints."""

from dataclasses import astuple

import numpy as np
import pytest

from fs6d_edge import DEMO_BUNDLE, Fs6dError
from fs6d_edge.core.geometry import roll
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.evaluation.metrics import ScoringModel, area_under_curve, pose_errors
from fs6d_edge.evaluation.results import read_results
from tests.helpers import table

K = np.array([[500, 0, 320], [0, 500, 240], [0, 0, 1.0]])
BAR_ENDS = np.array([[-0.05, 0, 0], [0.05, 0, 0]])
BAR = ScoringModel(BAR_ENDS, diameter=0.1, symmetries=np.eye(4)[None])
TRUTH = Rigid.from_parts(np.eye(3), [0, 0, 1])
HEADER = "scene_id,im_id,obj_id,score,R,t,time"
ROW = "2,3,1,0.5,1 0 0 0 1 0 0 0 1,10 20 300,-1"
# In the printed table.
ADD_COLUMN = 1
REPROJECTION_COLUMN = -1


def test_megapose_scores_as_bop_toolkit_scores_it(cli_here, data):
    published = data / "peers/megapose_lmo-test.csv"
    done = cli_here("eval", data / "lmo", "--split", "test", "--from-results", published)
    rows = table(done.stdout)
    targets, add, _, _, mssd, mspd, *_ = rows.pop("mean")
    assert targets == 717
    assert add == 44.44
    assert mssd == 0.484240
    assert mspd == 0.587029
    assert {name: round(row[ADD_COLUMN], 1) for name, row in rows.items()} == {
        "1": 34.8,
        "5": 57.6,
        "6": 33.3,
        "8": 56.0,
        "9": 44.6,
        "10": 64.0,
        "11": 58.2,
        "12": 7.0,
    }


def test_errors_of_a_known_offset():
    estimate = Rigid.from_parts(np.eye(3), [0.003, 0, 1.004])
    errors = pose_errors(estimate, TRUTH, BAR, K)
    assert errors.add == pytest.approx(0.005)
    assert errors.mssd == pytest.approx(0.005)
    assert errors.sideways == pytest.approx(0.003)
    assert errors.depth == pytest.approx(0.004)
    assert errors.reprojection_px == pytest.approx(1.5, abs=0.01)
    assert errors.rotation_deg == 0


def test_a_symmetric_equivalent_has_no_error():
    flip = Rigid.from_parts(roll(np.pi), np.zeros(3))
    assert pose_errors(TRUTH @ flip, TRUTH, BAR, K).add == pytest.approx(0.1)
    symmetric = ScoringModel(
        BAR_ENDS, diameter=0.1, symmetries=np.stack([np.eye(4), flip.as_matrix()])
    )
    errors = pose_errors(TRUTH @ flip, TRUTH, symmetric, K)
    assert np.allclose(astuple(errors), 0, atol=1e-5)


def test_a_missed_target_adds_nothing_to_the_area():
    assert area_under_curve(np.array([0, 0.05, 0.2, np.inf]), 0.1) == pytest.approx(0.375)


def test_a_results_file_scores_as_the_bundle_that_wrote_it(cli_here, demo_dataset):
    direct = cli_here("eval", demo_dataset, "--bundle", DEMO_BUNDLE, "--results", "out.csv")
    assert "20 frames on " in direct.stderr
    targets, add, *_ = table(direct.stdout)["mean"]
    assert targets == 20
    assert add >= 90
    assert cli_here("eval", demo_dataset, "--from-results", "out.csv").stdout == direct.stdout


def test_refinement_beats_the_two_branches_alone(cli_here, demo_dataset):
    def reprojection_px(flag):
        done = cli_here("eval", demo_dataset, "--boxes", "truth", flag)
        return table(done.stdout)["mean"][REPROJECTION_COLUMN]

    assert reprojection_px("--refine") < reprojection_px("--no-refine") / 2


def test_results_saved_by_a_spreadsheet_read_alike(tmp_path):
    (tmp_path / "r.csv").write_text(f"{HEADER}\r\n{ROW}\r\n,,,,,,\r\n", encoding="utf-8-sig")
    (result,) = read_results(tmp_path / "r.csv")
    assert result.pose.translation.tolist() == [0.01, 0.02, 0.3]


@pytest.mark.parametrize(
    "row",
    [ROW.replace(",", ";"), ROW.replace("300", "nan"), ROW.replace("0.5", "inf"), ROW[:20]],
    ids=["semicolons", "no translation", "no score", "cut short"],
)
def test_a_bad_result_names_its_line(tmp_path, row):
    (tmp_path / "r.csv").write_text(f"{HEADER}\n{row}\n")
    with pytest.raises(Fs6dError, match="Line 2"):
        read_results(tmp_path / "r.csv")
