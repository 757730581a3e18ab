"""The pipeline tried on rendered frames whose truth is known, with and without the objects."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fs6d_edge.core.camera import Camera
from fs6d_edge.core.geometry import rigid
from fs6d_edge.evaluation.metrics import MISSED, Errors, Model, pose_errors
from fs6d_edge.runtime.detection import LEAST_SCORE
from fs6d_edge.runtime.estimate import Estimate
from fs6d_edge.runtime.pipeline import Expected, Pipeline
from fs6d_edge.synthesis.scenes import Instance, Scene, render_scene
from fs6d_edge.synthesis.subject import FOCALS_PX, Subject
from fs6d_edge.synthesis.world import World

_SHAPE = (480, 640)
_EMPTY_SHARE = 0.2
_MODEL_POINTS = 1500


@dataclass(frozen=True)
class Attempt:
    estimate: Estimate
    instance: Instance | None  # the nearest of its object, if the frame has one
    errors: Errors  # lengths in diameters


@dataclass(frozen=True)
class Trial:
    scene: Scene
    attempts: list[Attempt]


def random_frame(world: World, rng: np.random.Generator, objects: list[int]) -> Scene:
    focal = rng.uniform(*FOCALS_PX)
    K = np.array([[focal, 0, 319.5], [0, focal, 239.5], [0, 0, 1]])
    return render_scene(
        world, rng, K, _SHAPE, objects, clutter=int(rng.integers(4, 20)), margin=0.1
    )


def random_frames(world: World, count: int) -> list[Scene]:
    rng = np.random.default_rng(1)
    sizes = [0 if rng.random() < _EMPTY_SHARE else rng.integers(1, 4) for _ in range(count)]
    return [
        random_frame(world, rng, rng.integers(len(world.subjects), size=n).tolist()) for n in sizes
    ]


def run_trials(pipeline: Pipeline, subjects: list[Subject], scenes: list[Scene]) -> list[Trial]:
    models, trials = [unit_model(subject) for subject in subjects], []
    for scene in scenes:
        camera = Camera.from_matrix(scene.K)
        # A lower bar than in use, so that there are enough false detections to learn from.
        detections = pipeline.detect(scene.image, camera, LEAST_SCORE / 2)[:6]
        estimates = pipeline.locate(scene.image, camera, detections)
        trials.append(_trial(scene, estimates, models))
    return trials


def run_tracking_trials(
    pipeline: Pipeline, subjects: list[Subject], trials: list[Trial]
) -> list[Trial]:
    """Each instance from a disturbed pose, and one pose a frame where there is no such instance."""
    rng, models, tracked = np.random.default_rng(2), [unit_model(s) for s in subjects], []
    for trial, before in zip(trials, [trials[-1], *trials], strict=False):
        scene = trial.scene
        # What fooled the detector is also what a track is most likely to stick to.
        decoys = [(a.estimate.index, a.estimate.P) for a in trial.attempts if a.errors.add > 0.5]
        absent = decoys or [_disturbed(instance, rng) for instance in before.scene.instances]
        expected = [_disturbed(instance, rng) for instance in scene.instances] + absent[:1]
        estimates = pipeline.follow(scene.image, Camera.from_matrix(scene.K), expected)
        tracked.append(_trial(scene, estimates, models))
    return tracked


def _disturbed(instance: Instance, rng: np.random.Generator) -> Expected:
    """Mostly as between two frames, and now and then too far to follow."""
    motion = rng.random() ** 3
    turn = cv2.Rodrigues(rng.normal(0, 0.02 + 0.5 * motion, 3))[0]
    t = instance.t * np.exp(rng.normal(0, 0.01 + 0.1 * motion))
    t[:2] += rng.normal(0, 0.01 + 0.3 * motion, 2)
    return instance.index, np.column_stack([turn @ instance.R, t])


def _trial(scene: Scene, estimates: Sequence[Estimate], models: list[Model]) -> Trial:
    return Trial(scene, [_judge(estimate, scene, models[estimate.index]) for estimate in estimates])


def _judge(estimate: Estimate, scene: Scene, model: Model) -> Attempt:
    T = rigid(estimate.P[:, :3], estimate.P[:, 3])
    options = [
        Attempt(estimate, instance, pose_errors(T, rigid(instance.R, instance.t), model, scene.K))
        for instance in scene.instances
        if instance.index == estimate.index
    ]
    return min(
        options, key=lambda attempt: attempt.errors.add, default=Attempt(estimate, None, MISSED)
    )


def unit_model(subject: Subject) -> Model:
    """Points spread over the surface, since a CAD mesh has vertices only at its edges."""
    mesh = subject.mesh
    faces, weights = mesh.random_points(np.random.default_rng(0), _MODEL_POINTS)
    points = (weights[..., None] * mesh.vertices[mesh.faces[faces]]).sum(1)
    return Model(points, 1.0, subject.part.unit_symmetries)
