import numpy as np
import pytest

from fs6d_edge import DEMO_BUNDLE, Fs6dError
from fs6d_edge.core.geometry import rigid, roll
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.evaluation.metrics import Model, area_under_curve, pose_errors
from fs6d_edge.evaluation.results import read_results
from tests.helpers import table

K = np.array([[500, 0, 320], [0, 500, 240], [0, 0, 1.0]])
BAR = np.array([[-0.05, 0, 0], [0.05, 0, 0]])
TRUTH = Rigid.from_parts(np.eye(3), [0, 0, 1])
HEADER, ROW = "scene_id,im_id,obj_id,score,R,t,time", "2,3,1,0.5,1 0 0 0 1 0 0 0 1,10 20 300,-1"


def test_megapose_scores_as_bop_toolkit_scores_it(cli, data):
    rows = table(
        cli(
            "eval",
            data / "lmo",
            "--split",
            "test",
            "--from-results",
            data / "peers/megapose_lmo-test.csv",
        ).stdout
    )
    targets, add, _, _, mssd, mspd, *_ = rows.pop("mean")
    assert (targets, add, mssd, mspd) == (717, 44.44, 0.484240, 0.587029)
    expected = {
        "1": 34.8,
        "5": 57.6,
        "6": 33.3,
        "8": 56.0,
        "9": 44.6,
        "10": 64.0,
        "11": 58.2,
        "12": 7.0,
    }
    assert {name: round(row[1], 1) for name, row in rows.items()} == expected


def test_errors_of_a_known_offset():
    errors = pose_errors(
        Rigid.from_parts(np.eye(3), [0.003, 0, 1.004]), TRUTH, Model(BAR, 0.1, np.eye(4)[None]), K
    )
    assert (errors.add, errors.mssd, errors.sideways, errors.depth) == pytest.approx(
        (0.005, 0.005, 0.003, 0.004)
    )
    assert errors.reprojection_px == pytest.approx(1.5, abs=0.01) and errors.rotation_deg == 0


def test_a_symmetric_equivalent_has_no_error():
    flip = rigid(roll(np.pi), np.zeros(3))
    assert pose_errors(
        TRUTH @ Rigid.from_matrix(flip), TRUTH, Model(BAR, 0.1, np.eye(4)[None]), K
    ).add == pytest.approx(0.1)
    errors = pose_errors(
        TRUTH @ Rigid.from_matrix(flip), TRUTH, Model(BAR, 0.1, np.stack([np.eye(4), flip])), K
    )
    assert list(vars(errors).values()) == pytest.approx([0] * 7, abs=1e-5)


def test_a_missed_target_adds_nothing_to_the_area():
    assert area_under_curve(np.array([0, 0.05, 0.2, np.inf]), 0.1) == pytest.approx(0.375)


def test_a_results_file_scores_as_the_bundle_that_wrote_it(cli, demo_dataset):
    direct = cli("eval", demo_dataset, "--bundle", DEMO_BUNDLE, "--results", "out.csv").stdout
    assert table(direct)["mean"][:2] >= [20, 90]
    assert cli("eval", demo_dataset, "--from-results", "out.csv").stdout == direct


def test_refinement_beats_the_two_branches_alone(cli, demo_dataset):
    refined, plain = (
        table(cli("eval", demo_dataset, "--boxes", "truth", flag).stdout)["mean"]
        for flag in ("--refine", "--no-refine")
    )
    assert refined[-1] < plain[-1] / 2


def test_results_saved_by_a_spreadsheet_read_alike(tmp_path):
    (tmp_path / "r.csv").write_text(f"{HEADER}\r\n{ROW}\r\n,,,,,,\r\n", encoding="utf-8-sig")
    (result,) = read_results(tmp_path / "r.csv")
    assert result.pose.translation.tolist() == [0.01, 0.02, 0.3]


@pytest.mark.parametrize("row", [ROW.replace(",", ";"), ROW.replace("300", "nan"), ROW[:20]])
def test_a_bad_result_names_its_line(tmp_path, row):
    (tmp_path / "r.csv").write_text(f"{HEADER}\n{row}\n")
    with pytest.raises(Fs6dError, match="Line 2"):
        read_results(tmp_path / "r.csv")
