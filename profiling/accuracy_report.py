"""What `fs6d-edge eval` does not show of one-object bundles on real frames: depth error,
confidence, false alarms and other cameras.

python profiling/accuracy_report.py DATASET SPLIT EMPTY_PHOTOGRAPHS BUNDLE... --plot FILE
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import typer
from matplotlib.figure import Figure

from fs6d_edge.backends import open_backend
from fs6d_edge.cameras.camera import Camera
from fs6d_edge.cli.common import print_table
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.images import list_images, read_image
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.evaluation.bop import DatasetImage, match_parts, read_split
from fs6d_edge.evaluation.metrics import MISSED, TOLERANCE, Errors, pose_errors
from fs6d_edge.evaluation.scoring import read_model
from fs6d_edge.profiling.altered_frames import OTHER_CAMERAS, paint_out, resampling
from fs6d_edge.runtime.confidence import LEAST_CONFIDENCE
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.runtime.poses import Pose
from fs6d_edge.runtime.view import View


@dataclass(frozen=True)
class Sighting:
    frame: DatasetImage
    truth: Rigid
    poses: list[tuple[Pose, Errors]]  # whatever their confidence, the most confident first

    @property
    def errors(self) -> Errors:
        return self.poses[0][1] if self.poses else MISSED


class Study:
    def __init__(self, path: Path, dataset: Path, frames: list[DatasetImage]) -> None:
        bundle = Bundle.load(path)
        (self.part,), (self.bop_id,) = bundle.parts, match_parts(bundle.parts, dataset, frames)
        self.model, self.pipeline = (
            read_model(dataset, self.bop_id),
            Pipeline(bundle, open_backend(bundle)),
        )
        self.sightings = [
            self.sight(f, f.read(), f.camera) for f in frames if self.bop_id in f.targets
        ]

    def sight(self, frame: DatasetImage, rgb: Array, camera: Camera) -> Sighting:
        truth = next(t.pose for t in frame.truths if t.bop_id == self.bop_id)
        view = View(rgb, camera)
        poses = [self.pipeline.as_pose(one, view) for one in self.pipeline.find(view, 0)]
        return Sighting(
            frame,
            truth,
            [
                (
                    p,
                    pose_errors(
                        Rigid.from_matrix(p.T_camera_object), truth, self.model, frame.camera.K
                    ),
                )
                for p in poses
            ],
        )

    def right(self, errors: Errors) -> bool:
        return errors.add < TOLERANCE * self.model.diameter

    def alarm(self, rgb: Array, camera: Camera) -> bool:
        return bool(self.pipeline.find(View(rgb, camera), LEAST_CONFIDENCE))

    def accuracy(self) -> dict[str, str]:
        depth = [s.errors.depth / s.truth.distance * 100 for s in self.sightings if s.poses]
        bias = np.median(depth)
        rows = {
            "ADD, %": _percent([self.right(s.errors) for s in self.sightings]),
            "depth bias, % of distance": f"{bias:+.2f}",
            "depth spread, % of distance": f"{1.48 * np.median(np.abs(np.subtract(depth, bias))):.2f}",
        }
        for name, camera in OTHER_CAMERAS.items():
            maps = resampling(self.sightings[0].frame.camera, camera)
            seen = [
                self.sight(s.frame, cv2.remap(s.frame.read(), *maps, cv2.INTER_CUBIC), camera)
                for s in self.sightings
            ]
            rows[f"ADD at {name}, %"] = _percent([self.right(s.errors) for s in seen])
        return rows

    def under_defaults(self, empty: Path) -> dict[str, str]:
        kept = [
            [(p, e) for p, e in s.poses if p.confidence >= LEAST_CONFIDENCE] for s in self.sightings
        ]
        pairs = [pair for frame in kept for pair in frame]
        within = np.array(
            [np.less([e.sideways, abs(e.depth), e.rotation_deg], p.sigma) for p, e in pairs]
        ).reshape(-1, 3)
        photographs = [read_image(path) for path in list_images(empty)]
        alarms = [
            self.alarm(rgb, Camera.from_field_of_view(60, rgb.shape[1], rgb.shape[0]))
            for rgb in photographs
        ]
        painted = [
            self.alarm(
                paint_out(s.frame.read(), s.frame.camera, self.model.points, s.truth.as_matrix()),
                s.frame.camera,
            )
            for s in self.sightings
        ]
        return {
            "frames that keep a pose, %": _percent([bool(frame) for frame in kept]),
            "reported poses within 5 px, %": _percent([e.reprojection_px < 5 for _, e in pairs]),
            "reported poses right by ADD, %": _percent([self.right(e) for _, e in pairs]),
            "errors within sigma (sideways / depth / angle), %": " / ".join(
                map(_percent, within.T)
            ),
            "empty photographs with a pose": f"{sum(alarms)} of {len(alarms)}",
            "painted-out frames with a pose": f"{sum(painted)} of {len(painted)}",
        }


def plot_confidence(studies: dict[str, Study], path: Path) -> None:
    figure = Figure(figsize=(5, 4.4), layout="constrained")
    axes = figure.add_subplot(xlabel="confidence", ylabel="share with ADD under 0.1 diameter")
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
    for side, (name, study) in enumerate(studies.items()):
        pairs = np.array(
            [(p.confidence, study.right(e)) for s in study.sightings for p, e in s.poses]
        )
        bins = np.digitize(pairs[:, 0], [0.1, 0.5, 0.7, 0.85, 0.95])
        groups = [pairs[bins == b] for b in np.unique(bins)]
        (line,) = axes.plot(
            *np.transpose([group.mean(0) for group in groups]), marker="o", label=name
        )
        for group in groups:
            axes.annotate(
                str(len(group)),
                group.mean(0),
                (6, -11) if side % 2 else (-16, 4),
                textcoords="offset points",
                color=line.get_color(),
                size=8,
            )
    axes.legend(title="number of poses at each point", loc="lower right")
    figure.savefig(path, dpi=110)


def _percent(flags: Array | list[bool]) -> str:
    return f"{np.mean(flags) * 100:.1f}" if len(flags) else "-"


def main(
    dataset: Path, split: str, empty: Path, bundles: list[Path], plot: Path | None = None
) -> None:
    frames = read_split(dataset, split)
    studies = {path.stem: Study(path, dataset, frames) for path in bundles}
    columns = [s.accuracy() | s.under_defaults(empty) for s in studies.values()]
    print_table(
        ["", *studies], ([name, *(column[name] for column in columns)] for name in columns[0])
    )
    if plot:
        plot_confidence(studies, plot)


if __name__ == "__main__":
    typer.run(main)
