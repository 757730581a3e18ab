import itertools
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


def test_a_distorted_lens_is_recovered_from_a_folder(cli_here, tmp_path, views):
    done = cli_here("calibrate", "--input", folder_of(tmp_path, views), "-o", "camera.yaml")
    found = Camera.load(tmp_path / "camera.yaml")
    assert (found.fx, found.fy) == pytest.approx((LENS.fx, LENS.fy), rel=0.005)
    assert (found.cx, found.cy) == pytest.approx((LENS.cx, LENS.cy), abs=2)
    assert found.distortion[0] == pytest.approx(LENS.distortion[0], abs=0.02)
    assert (found.width, found.height) == (640, 480)
    assert "########" in done.stderr


def all_the_same(views):
    return views[:1] * 12


def all_on_the_left(views):
    return [np.pad(rgb, ((0, 0), (0, 400), (0, 0))) for rgb in views]


def all_face_on(_):
    return calibration_views(18, most_tilt=0.05)


def black(views):
    return [np.zeros_like(views[0])]


def of_two_sizes(views):
    return [views[0], views[1][:400]]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (all_the_same, "1 different views"),
        (all_on_the_left, "covered"),
        (all_face_on, "tilted"),
        (black, "in no frame"),
        (of_two_sizes, "one resolution"),
    ],
)
def test_a_poor_set_is_refused(cli_here, tmp_path, views, spoil, cause):
    folder = folder_of(tmp_path, spoil(views))
    done = cli_here("calibrate", "--input", folder, "-o", "camera.yaml", status=1)
    assert cause in done.stderr
    assert not (tmp_path / "camera.yaml").exists()


def test_live_views_are_stored_where_run_finds_them(cli, serve, run, views, clip):
    server = serve("http", views[0], fps=10)
    calibrated = threading.Event()

    def show_each_in_turn():
        for rgb in itertools.cycle(views):
            write_image(server.picture, rgb)
            if calibrated.wait(0.4):
                return

    showing = threading.Thread(target=show_each_in_turn)
    showing.start()
    try:
        done = cli("calibrate", "--camera", server.url, "--no-window")
    finally:
        calibrated.set()
        showing.join()
    assert "of the frame covered" in done.stderr
    assert "Wrote" in done.stderr

    write_image(server.picture, clip[0])
    with_new_password = server.url.replace("s3cret", "changed")
    line = run("--camera", with_new_password).wait_for(lambda line: line["poses"])
    assert line["poses"][0]["T_camera_object"]


def test_the_board_is_a_page_at_its_true_size(cli_here, tmp_path):
    cli_here("calibrate", "--board", "board.pdf")
    assert b"/MediaBox[0 0 595.28" in (tmp_path / "board.pdf").read_bytes()  # 210 mm
    assert "already exists" in cli_here("calibrate", "--board", "board.pdf", status=1).stderr
    if not shutil.which("pdftoppm"):
        pytest.skip("needs poppler-utils to draw the page")
    pixels_per_mm = 5  # 127 to the inch
    subprocess.run(["pdftoppm", "-png", "-r", "127", "board.pdf", "page"], cwd=tmp_path, check=True)
    corners = find_corners(read_image(tmp_path / "page-1.png"))
    assert len(corners.pixels) == 48
    span_mm = np.ptp(corners.pixels, axis=0) / pixels_per_mm
    assert span_mm == pytest.approx([125, 175], abs=0.3)
