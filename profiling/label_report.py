"""The labeller on real frames, with a dataset's own camera motion standing in for the board.

python profiling/label_report.py DATASET BUNDLE OUTPUT
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fs6d_edge.backends import open_backend
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.files import atomic_folder
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.evaluation.bop import DatasetImage, read_split
from fs6d_edge.evaluation.metrics import ScoringModel, pose_errors
from fs6d_edge.evaluation.scoring import read_model
from fs6d_edge.labelling.dataset import write_dataset
from fs6d_edge.labelling.labels import label_frames
from fs6d_edge.profiling import reporting
from fs6d_edge.runtime.pipeline import Pipeline


def main(dataset: Path, bundle: Path, output: Path) -> None:
    """DATASET's train split must be one scene of one still object. OUTPUT is for `finetune`."""
    images = {image.image: image for image in read_split(dataset, "train")}
    truths = {number: image.truths[0].pose for number, image in images.items()}
    first = images[min(images)]
    # The first image's camera is the fixed frame, so that no true pose reaches the labeller.
    T_object_first = truths[first.image].inverse()
    motion = {number: truth @ T_object_first for number, truth in truths.items()}
    model = read_model(dataset, first.truths[0].bop_id)
    loaded = Bundle.load(bundle)
    pipeline = Pipeline(loaded, open_backend(loaded))
    with atomic_folder(output) as folder:
        labels = label_frames(pipeline, _pictures(images), first.camera, motion)
        part = loaded.parts[labels.index]
        mesh = loaded.mesh(labels.index)
        write_dataset(folder, labels, part, mesh, _pictures(images), first.camera)
    for segment in labels.segments:
        print(_describe(segment, truths, model, first.camera.K))


def _pictures(images: dict[int, DatasetImage]) -> Iterator[tuple[int, Array]]:
    return ((number, image.read()) for number, image in images.items())


def _describe(
    segment: dict[int, Rigid], truths: dict[int, Rigid], model: ScoringModel, K: Array
) -> str:
    errors = [pose_errors(label, truths[number], model, K) for number, label in segment.items()]
    add = np.mean([one.add for one in errors]) / model.diameter
    degrees = np.mean([one.rotation_deg for one in errors])
    return (
        f"{len(segment)} labels, frames {min(segment)} to {max(segment)}: "
        f"ADD {add:.3f} diameter, {degrees:.2f}°"
    )


if __name__ == "__main__":
    reporting.launch(main)
