"""The pipeline tried on rendered frames whose truth is known, with and without the objects."""

from dataclasses import dataclass

import numpy as np

from fs6d_edge.core.camera import Camera
from fs6d_edge.core.geometry import area_vectors, rigid
from fs6d_edge.evaluation.metrics import MISSED, Errors, Model, pose_errors
from fs6d_edge.runtime.detection import LEAST_SCORE, detect
from fs6d_edge.runtime.pipeline import Estimate, Pipeline
from fs6d_edge.synthesis.scenes import Instance, Scene, render_scene
from fs6d_edge.synthesis.world import FOCALS_PX, Subject, World

_SHAPE = (480, 640)
_EMPTY_SHARE = 0.2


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


def run_trials(pipeline: Pipeline, world: World, frames: int) -> list[Trial]:
    rng, models, trials = np.random.default_rng(1), [_unit_model(s) for s in world.subjects], []
    for _ in range(frames):
        objects = rng.integers(
            len(models), size=0 if rng.random() < _EMPTY_SHARE else rng.integers(1, 4)
        )
        scene = random_frame(world, rng, objects.tolist())
        # A lower bar than in use, so that there are enough false detections to learn from.
        detections = detect(pipeline.backend, scene.image, LEAST_SCORE / 2)[:6]
        estimates = pipeline.locate(scene.image, Camera.from_matrix(scene.K), detections)
        trials.append(Trial(scene, [_judge(e, scene, models[e.index]) for e in estimates]))
    return trials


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


def _unit_model(subject: Subject) -> Model:
    """Points spread over the surface, since a CAD mesh has vertices only at its edges."""
    rng, corners = np.random.default_rng(0), subject.mesh.vertices[subject.mesh.faces].astype(float)
    areas = np.linalg.norm(area_vectors(corners), axis=1)
    chosen = corners[rng.choice(len(areas), 1500, p=areas / areas.sum())]
    points = (rng.dirichlet(np.ones(3), len(chosen))[..., None] * chosen).sum(1)
    return Model(points, 1.0, subject.part.unit_symmetries)
