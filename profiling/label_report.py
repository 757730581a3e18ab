"""The labeller on real frames, with a dataset's own camera motion standing in for the board.

python profiling/label_report.py DATASET BUNDLE OUTPUT
"""

from pathlib import Path

import numpy as np

from fs6d_edge.backends import open_backend
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.files import atomic_folder
from fs6d_edge.evaluation.bop import read_split
from fs6d_edge.evaluation.metrics import pose_errors
from fs6d_edge.evaluation.scoring import read_model
from fs6d_edge.labelling.dataset import write_dataset
from fs6d_edge.labelling.labels import label_frames
from fs6d_edge.profiling import reporting
from fs6d_edge.runtime.pipeline import Pipeline


def main(dataset: Path, bundle: Path, output: Path) -> None:
    """DATASET's train split must be one scene of one still object. OUTPUT is for `finetune`."""
    frames, loaded = {f.image: f for f in read_split(dataset, "train")}, Bundle.load(bundle)
    truths, first = {n: f.truths[0].pose for n, f in frames.items()}, frames[min(frames)]
    motion = {n: (T @ truths[first.image].inverse()).as_matrix() for n, T in truths.items()}
    pictures = [((n, f.read()) for n, f in frames.items()) for _ in range(2)]
    pipeline, model = (
        Pipeline(loaded, open_backend(loaded)),
        read_model(dataset, first.truths[0].bop_id),
    )
    with atomic_folder(output) as folder:
        labels = label_frames(pipeline, pictures[0], first.camera, motion)
        part, mesh = loaded.parts[labels.index], loaded.mesh(labels.index)
        write_dataset(folder, labels, part, mesh, pictures[1], first.camera)
    for segment in labels.segments:
        errors = [pose_errors(T, truths[n], model, first.camera.K) for n, T in segment.items()]
        print(
            f"{len(segment)} labels, frames {min(segment)} to {max(segment)}: ADD "
            f"{np.mean([e.add for e in errors]) / model.diameter:.3f} diameter, "
            f"{np.mean([e.rotation_deg for e in errors]):.2f}°"
        )


if __name__ == "__main__":
    reporting.launch(main)
