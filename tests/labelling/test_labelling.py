"""From a film of the part on the board to a dataset that fine-tuning can read."""

import json
from typing import NamedTuple

import cv2
import numpy as np
import pytest

from fs6d_edge import DEMO_BUNDLE
from fs6d_edge.cameras.sources.base import Frame, Source
from fs6d_edge.core.geometry import transform
from fs6d_edge.core.images import read_image
from fs6d_edge.evaluation.bop import read_split
from fs6d_edge.labelling.footage import survey
from fs6d_edge.meshes import paper_solid
from fs6d_edge.training.photographs.pool import Photographs
from fs6d_edge.training.photographs.shots import read_shots, require_own_parts
from fs6d_edge.training.preparing.subjects import subjects_of
from tests.rendering.board import LENS, calibration_views, write_recording

# Every tenth is too blurred to use.
FRAMES = 40
MOVED_AT = 22


class Film(NamedTuple):
    arguments: list  # of the command that labels it
    truth: np.ndarray  # each frame's T_camera_object


@pytest.fixture(scope="module")
def film(opengl, tmp_path_factory):
    folder = tmp_path_factory.mktemp("film")
    truth = write_recording(folder, FRAMES, moved_at=MOVED_AT)
    arguments = [DEMO_BUNDLE, folder / "clip.avi", "--intrinsics", folder / "camera.yaml"]
    return Film(arguments, truth)


def assert_labels_are_true(frames, truth, part):
    corners = paper_solid.corners() / 1000
    assert len(frames) >= 0.7 * FRAMES
    for frame in frames:
        (label,) = frame.truths
        gaps = label.pose.apply(corners) - transform(truth[frame.image], corners)
        assert np.linalg.norm(gaps, axis=1).mean() < 0.05 * part.diameter_m
        assert frame.scene == (1 if frame.image < MOVED_AT else 2)


def assert_mask_fills_its_box(dataset, frame):
    mask = read_image(dataset / f"train/{frame.scene:06d}/mask/{frame.image:06d}_000000.png")
    y, x = np.nonzero(mask[..., 0])
    assert np.allclose([x.min(), y.min(), x.max() + 1, y.max() + 1], frame.truths[0].box)


def assert_fine_tuning_reads_it_beside_another(bundle, dataset, other):
    shots = read_shots([dataset, other], ["train", "test"], bundle.parts)
    require_own_parts(bundle, shots)
    assert {(shot.dataset, shot.on_board) for shot in shots} == {(dataset, True), (other, False)}
    photographs = Photographs(shots[:3], subjects_of(bundle), bundle.detector_scale)
    assert photographs.cutout(np.random.default_rng(0)).on_board


def test_a_film_becomes_a_dataset_for_fine_tuning(cli_here, tmp_path, film, demo, demo_dataset):
    done = cli_here("label", *film.arguments, "-o", "set")

    assert "36 usable frames" in done.stderr
    assert "The part was moved. Segment 2" in done.stdout
    assert "None is from the mesh's" in done.stdout
    dataset = tmp_path / "set"
    assert json.loads((dataset / "labels.json").read_text())["labels"] == "model-labelled"
    frames = read_split(dataset, "train")
    assert_labels_are_true(frames, film.truth, demo.parts[0])
    assert_mask_fills_its_box(dataset, frames[0])
    assert_fine_tuning_reads_it_beside_another(demo, dataset, demo_dataset)

    again = cli_here("label", *film.arguments, "-o", "set", status=1)
    assert "already exists" in again.stderr


def test_a_board_printed_2_percent_small_is_refused_and_nothing_is_written(
    cli_here, tmp_path, film
):
    done = cli_here("label", *film.arguments, "--square-mm", 25.5, "-o", "set", status=1)
    assert "--square-mm" in done.stderr
    assert not list(tmp_path.iterdir())


def test_blurred_and_duplicate_frames_are_dropped_and_the_lens_is_found():
    views = list(calibration_views(18))
    duplicate = views[4]
    blurred = cv2.GaussianBlur(views[5], (0, 0), 1.7)
    pictures = [*views[:5], duplicate, blurred, *views[5:]]
    source = Source("film", (Frame(index, None, rgb) for index, rgb in enumerate(pictures)))

    footage = survey(source, camera=None, square_m=0.025)

    assert footage.dropped.keys() == {"duplicate", "blurred"}
    assert len(footage.poses) > 15
    assert footage.poses.keys().isdisjoint({5, 6})
    assert footage.camera.fx == pytest.approx(LENS.fx, rel=0.005)
