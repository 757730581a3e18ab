"""The pipeline tried on rendered frames, with each estimate's error."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.evaluation.metrics import MISSED, TOLERANCE, Errors, ScoringModel, pose_errors
from fs6d_edge.runtime.detection import LEAST_SCORE
from fs6d_edge.runtime.estimate import Estimate, Expected
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.runtime.view import View
from fs6d_edge.synthesis.scenes import Instance, Scene
from fs6d_edge.synthesis.subject import Subject

_MODEL_POINTS = 1500
_MOST_BOXES = 6  # in a frame
# ADD(-S) over this, in diameters, is a pose of something else.
_DECOY_ERROR = 0.5
# An instance with less of it in view is not one that must be found.
LEAST_IN_VIEW = 0.5
# How far an expected pose is from the truth: the standard deviation for a part that lies still,
# and what the fastest motion adds to it.
_TURN_RAD = (0.02, 0.5)
_LOG_DISTANCE = (0.01, 0.1)
_SIDEWAYS_DIAMETERS = (0.01, 0.3)
_TRACKING_SEED = 2


@dataclass(frozen=True)
class Attempt:
    """An estimate, judged against the truth."""

    estimate: Estimate
    instance: Instance | None  # the nearest of its object, if the frame has one
    errors: Errors  # lengths in diameters

    @property
    def is_right(self) -> bool:
        """Whether it is within the tolerance of ADD(-S)."""
        return self.errors.add < TOLERANCE


@dataclass(frozen=True)
class Trial:
    """A frame, and the attempts at its poses."""

    scene: Scene
    attempts: list[Attempt]

    @property
    def targets(self) -> list[Instance]:
        """The instances that must be found."""
        return [one for one in self.scene.instances if one.visible >= LEAST_IN_VIEW]

    def attempts_at(self, instance: Instance) -> list[Attempt]:
        """Those that came nearer to `instance` than to any other."""
        return [attempt for attempt in self.attempts if attempt.instance is instance]


def view_of(scene: Scene) -> View:
    """A rendered frame, as the pipeline takes it."""
    return View(scene.image, Camera.from_matrix(scene.K))


def run_trials(pipeline: Pipeline, subjects: list[Subject], scenes: Iterable[Scene]) -> list[Trial]:
    """With a lower bar for boxes than in use, so that there are false ones to learn from."""
    models = [unit_model(subject) for subject in subjects]
    trials = []
    for scene in scenes:
        view = view_of(scene)
        detections = pipeline.detect(view, LEAST_SCORE / 2)[:_MOST_BOXES]
        trials.append(judged(scene, pipeline.locate(view, detections), models))
    return trials


def run_tracking_trials(
    pipeline: Pipeline, subjects: list[Subject], trials: list[Trial]
) -> list[Trial]:
    """Each instance from a disturbed pose, and one pose a frame where there is no such instance."""
    rng = np.random.default_rng(_TRACKING_SEED)
    models = [unit_model(subject) for subject in subjects]
    tracked = []
    for place, trial in enumerate(trials):
        scene = trial.scene
        # The first frame takes the last as the one before it.
        absent = _absent(trial, trials[place - 1].scene, rng)
        present = [_disturbed(instance, rng) for instance in scene.instances]
        estimates = pipeline.follow(view_of(scene), present + absent[:1])
        tracked.append(judged(scene, estimates, models))
    return tracked


def judged(scene: Scene, estimates: Sequence[Estimate], models: list[ScoringModel]) -> Trial:
    """Each estimate with its nearest instance, in the order given."""
    return Trial(scene, [_attempt(one, scene, models[one.index]) for one in estimates])


def unit_model(subject: Subject) -> ScoringModel:
    """Points spread over the surface, since a CAD mesh has vertices only at its edges."""
    mesh = subject.mesh
    faces, weights = mesh.random_points(np.random.default_rng(0), _MODEL_POINTS)
    points = (weights[..., None] * mesh.vertices[mesh.faces[faces]]).sum(1)
    return ScoringModel(points, diameter=1.0, symmetries=subject.part.unit_symmetries)


def _absent(trial: Trial, before: Scene, rng: np.random.Generator) -> list[Expected]:
    """Poses at which the frame has no such instance: its false detections, or another frame's."""
    # What fooled the detector is also what a track is most likely to stick to.
    decoys = [attempt.estimate for attempt in trial.attempts if attempt.errors.add > _DECOY_ERROR]
    if decoys:
        return [Expected(decoy.index, decoy.pose) for decoy in decoys]
    return [_disturbed(instance, rng) for instance in before.instances]


def _disturbed(instance: Instance, rng: np.random.Generator) -> Expected:
    """Mostly as between two frames, and now and then too far to follow."""
    motion = rng.random() ** 3
    turn, _ = cv2.Rodrigues(rng.normal(0, _deviation(_TURN_RAD, motion), 3))
    stretch = np.exp(rng.normal(0, _deviation(_LOG_DISTANCE, motion)))
    centre = instance.pose.translation * stretch
    centre[:2] += rng.normal(0, _deviation(_SIDEWAYS_DIAMETERS, motion), 2)
    return Expected(instance.index, Rigid.from_parts(turn @ instance.pose.rotation, centre))


def _deviation(deviations: tuple[float, float], motion: float) -> float:
    still, added = deviations
    return still + added * motion


def _attempt(estimate: Estimate, scene: Scene, model: ScoringModel) -> Attempt:
    options = [
        Attempt(estimate, instance, pose_errors(estimate.pose, instance.pose, model, scene.K))
        for instance in scene.instances
        if instance.index == estimate.index
    ]
    unmatched = Attempt(estimate, None, MISSED)
    return min(options, key=lambda attempt: attempt.errors.add, default=unmatched)
