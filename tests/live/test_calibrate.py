import shutil
import subprocess
import threading

import numpy as np
import pytest

from fs6d_edge import Camera
from fs6d_edge.cameras.board import find_corners
from fs6d_edge.core.images import read_image, write_image
from tests.rendering.board import LENS, calibration_views


@pytest.fixture(scope="module")
def views():
    return list(calibration_views(18))


def folder_of(tmp_path, pictures):
    for number, rgb in enumerate(pictures):
        write_image(tmp_path / f"views/{number}.jpg", rgb)
    return "views"


def test_a_distorted_lens_is_recovered_from_a_folder(cli, tmp_path, views):
    done = cli("calibrate", "--input", folder_of(tmp_path, views), "-o", "camera.yaml")
    found = Camera.load(tmp_path / "camera.yaml")
    assert (found.fx, found.fy) == pytest.approx((LENS.fx, LENS.fy), rel=0.005)
    assert (found.cx, found.cy) == pytest.approx((LENS.cx, LENS.cy), abs=2)
    assert found.distortion[0] == pytest.approx(LENS.distortion[0], abs=0.02)
    assert "########" in done.stderr and (found.width, found.height) == (640, 480)


@pytest.mark.parametrize(
    ("pictures", "cause"),
    [
        (lambda views: views[:1] * 12, "1 different views"),
        (lambda views: (np.pad(rgb, ((0, 0), (0, 400), (0, 0))) for rgb in views), "covered"),
        (lambda _: calibration_views(18, most_tilt=0.05), "tilted"),
        (lambda views: [views[0] * 0], "in no frame"),
        (lambda views: [views[0], views[1][:400]], "one resolution"),
    ],
)
def test_a_poor_set_is_refused(cli, tmp_path, views, pictures, cause):
    folder = folder_of(tmp_path, pictures(views))
    assert cause in cli("calibrate", "--input", folder, "-o", "c.yaml", status=1).stderr
    assert not (tmp_path / "c.yaml").exists()


def test_live_views_are_stored_where_run_finds_them(cli, serve, run, views, clip):
    server, done = serve("http", views[0], fps=10), threading.Event()

    def show_each_in_turn():
        for rgb in views * 5:
            write_image(server.picture, rgb)
            if done.wait(0.4):
                return

    (shower := threading.Thread(target=show_each_in_turn)).start()
    try:
        assert "Wrote" in cli("calibrate", "--camera", server.url, "--no-window").stderr
    finally:
        done.set()
        shower.join()
    write_image(server.picture, clip[0])
    poses = run("--camera", server.url.replace("s3cret", "changed"))
    assert poses.wait_for(lambda line: line["poses"])["poses"][0]["T_camera_object"]


def test_the_board_is_a_page_at_its_true_size(cli, tmp_path):
    cli("calibrate", "--board", "board.pdf")
    assert b"/MediaBox[0 0 595.28" in (tmp_path / "board.pdf").read_bytes()  # 210 mm
    assert "already exists" in cli("calibrate", "--board", "board.pdf", status=1).stderr
    if not shutil.which("pdftoppm"):
        pytest.skip("needs poppler-utils to draw the page")
    subprocess.run(["pdftoppm", "-png", "-r", "127", "board.pdf", "page"], cwd=tmp_path, check=True)
    corners = find_corners(read_image(tmp_path / "page-1.png"))
    assert len(corners.pixels) == 48
    assert np.ptp(corners.pixels, axis=0) / 5 == pytest.approx([125, 175], abs=0.3)  # mm
