"""What `fs6d-edge label` does: from a recording of a part on the board to a dataset."""

import logging
import math
from collections.abc import Callable, Iterator
from pathlib import Path

from fs6d_edge.cameras.board import SQUARE_MM
from fs6d_edge.cameras.camera import Camera
from fs6d_edge.cameras.lenses import Lenses
from fs6d_edge.cameras.sources.files import open_path
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.files import atomic_folder
from fs6d_edge.labelling.dataset import write_dataset
from fs6d_edge.labelling.footage import survey
from fs6d_edge.labelling.labels import Labels, label_frames
from fs6d_edge.labelling.solver import MOST_SHIFT
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.runtime.pipeline import Pipeline

log = logging.getLogger("fs6d_edge")


def label_recording(
    bundle: Bundle,
    recording: Path,
    output: Path,
    open_backend: Callable[[Bundle], Backend],
    *,
    lenses: Lenses,
    square_m: float = SQUARE_MM / 1000,
    trust_board: bool = False,
    name: str | None = None,
) -> Labels:
    """Label a video or a folder of frames. The new folder `output` is written whole or not at all.

    With `trust_board`, the board's scale stands though the bundle's depth disagrees a little.
    The backend may take minutes to build its engines, so it is opened after the board is found.
    """
    if not recording.exists():
        raise InputError(f"{recording} does not exist. Give a video or a folder of images.")
    stated_camera = _stated_camera(recording, lenses)
    most_shift = math.inf if trust_board else MOST_SHIFT
    with atomic_folder(output) as folder:
        log.info("Finding the board")
        footage = survey(open_path(recording), stated_camera, square_m)
        log.info(footage.describe())

        camera = footage.camera
        pipeline = Pipeline(bundle, open_backend(bundle))
        labels = label_frames(pipeline, _frames(recording), camera, footage.poses, name, most_shift)

        part = bundle.parts[labels.index]
        write_dataset(folder, labels, part, bundle.mesh(labels.index), _frames(recording), camera)
    return labels


def _stated_camera(recording: Path, lenses: Lenses) -> Camera | None:
    source = open_path(recording)
    height, width, _ = next(source.pictures()).rgb.shape
    return lenses.camera(source, (width, height))


def _frames(recording: Path) -> Iterator[tuple[int, Array]]:
    """Each step reads the recording anew, since it may not fit in memory."""
    return ((frame.index, frame.rgb) for frame in open_path(recording).pictures())
