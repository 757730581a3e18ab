"""`make bench` takes many minutes, so its commands and their inputs are checked apart."""

import numpy as np
import pytest
import typer.main

from fs6d_edge import Camera, PoseEstimator
from fs6d_edge.cameras.board import find_corners
from fs6d_edge.cli.main import app
from fs6d_edge.core.images import read_image

pytest.importorskip("torch")

from fs6d_edge.profiling import bench, bench_inputs


def test_the_command_line_accepts_each_command_and_every_command_is_timed():
    subcommands = typer.main.get_command(app).commands
    timed = set()
    for command in bench.QUICK_COMMANDS + bench.SLOW_COMMANDS:
        for case in (bench.SMALL, bench.LARGE):
            name, *arguments = command.words(case)
            subcommands[name].make_context(name, arguments)  # raises if they do not parse
            timed.add(name)
    assert timed == set(subcommands)


def test_the_film_shows_the_object_on_the_board(tmp_path, estimator):
    bench_inputs.write_inputs(tmp_path, bench_inputs.SMALL._replace(film_frames=1))
    assert find_corners(read_image(tmp_path / "small-board/0.jpg"))
    rgb = read_image(tmp_path / "small-film/0.jpg")
    assert find_corners(rgb)
    (pose,) = PoseEstimator(estimator.model, Camera.load(tmp_path / "film.yaml")).estimate(rgb)
    assert np.linalg.norm(pose.T_camera_object[:3, 3]) == pytest.approx(0.46, abs=0.05)
