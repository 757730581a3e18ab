"""Train the base weights: python -m fs6d_edge.training.base CHECKPOINTS [--minutes M]"""

from dataclasses import replace
from pathlib import Path

import typer

from fs6d_edge.synthesis.world import World
from fs6d_edge.training.base.detector_task import NAMED_SHAPES, AnySolidTask
from fs6d_edge.training.base.pose_task import AnyShapeTask
from fs6d_edge.training.base.saving import save_detector, save_pose_networks
from fs6d_edge.training.base.shapes import procedural_subjects
from fs6d_edge.training.hardware import tune_process
from fs6d_edge.training.job import train_network
from fs6d_edge.training.start import BASE_WEIGHTS, Start

_SHAPES, _DETECTOR_SHARE = 600, 0.29


def main(checkpoints: Path, minutes: float = 48.0, output: Path = BASE_WEIGHTS) -> None:
    tune_process()
    shapes = procedural_subjects(_SHAPES, seed=0)
    shapes[:NAMED_SHAPES] = [replace(shape, weight=12.0) for shape in shapes[:NAMED_SHAPES]]
    world, start = World(shapes, views=20, seed=0), Start.from_imagenet(1)
    pose = AnyShapeTask(start.translation, start.rotation, world)
    record = train_network(pose, minutes * (1 - _DETECTOR_SHARE), checkpoints).record
    save_pose_networks(output, start.translation, start.rotation, record)
    detector = Start.from_imagenet(1 + NAMED_SHAPES).detector
    solids = AnySolidTask(detector, world)
    save_detector(
        output, detector, train_network(solids, minutes * _DETECTOR_SHARE, checkpoints).record
    )


if __name__ == "__main__":
    typer.run(main)
