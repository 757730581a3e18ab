"""A bundle's score on the frames that fine-tuning held out."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BundleError
from fs6d_edge.core.geometry import rigid
from fs6d_edge.evaluation.metrics import TOLERANCE, pose_errors
from fs6d_edge.evaluation.predict import best_estimates
from fs6d_edge.evaluation.trials import unit_model
from fs6d_edge.export.precision import on_cpu
from fs6d_edge.runtime.confidence import Judge
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.training.shots import Shot
from fs6d_edge.training.subjects import subjects_of

_MISS = 2 * TOLERANCE  # what a missed or wild pose counts for in the mean
_MOST_SPOILT = 0.05


@dataclass(frozen=True)
class Score:
    right: float  # the share of targets
    error: float  # mean ADD(-S), in diameters

    def __str__(self) -> str:
        return f"ADD(-S) {self.right:.1%}, mean error {self.error:.3f} diameter"

    def is_worse_than(self, other: "Score") -> bool:
        return (-self.right, self.error) > (-other.right, other.error)


def score_shots(bundle: Bundle, shots: list[Shot]) -> Score:
    pipeline, judge = Pipeline(bundle, on_cpu(bundle, "fp32")), Judge(bundle)
    models, errors = [unit_model(subject) for subject in subjects_of(bundle)], list[float]()
    for shot in shots:
        frame, part_of = shot.frame, {i: bundle.parts[n] for i, n in shot.indices.items()}
        found = []
        for _, bop_id, rated, _ in best_estimates(pipeline, judge, [frame], shot.indices):
            P, model = rated.estimate.P, models[rated.estimate.index]
            truths = (t.T_camera_object for t in frame.truths if t.bop_id == bop_id)
            poses = (rigid(*part_of[bop_id].as_unit_pose(T)) for T in truths)
            found.append(
                min(
                    pose_errors(rigid(P[:, :3], P[:, 3]), T, model, frame.camera.K).add
                    for T in poses
                )
            )
        targets = sum(count for bop_id, count in frame.targets.items() if bop_id in part_of)
        errors += itertools.islice(itertools.chain(found, itertools.repeat(_MISS)), targets)
    return Score(float(np.less(errors, TOLERANCE).mean()), float(np.minimum(errors, _MISS).mean()))


def score_file(path: Path, like: Bundle, shots: list[Shot]) -> Score | None:
    """None unless `path` holds a bundle of the same objects."""
    try:
        bundle = Bundle.load(path)
    except BundleError:
        return None
    same = [part.name for part in bundle.parts] == [part.name for part in like.parts]
    return score_shots(bundle, shots) if same else None


def spoilt(before: Bundle, after: Bundle, tuned: set[int]) -> str | None:
    """Says so if the objects that had no photographs did much worse in the self-test."""
    others = [index for index in range(len(before.parts)) if index not in tuned]
    if not others:
        return None
    old, new = (np.take(b.notes["self_test"]["right"], others).mean() for b in (before, after))
    fallen = f"the other parts' self-test fell from {old:.0%} to {new:.0%}"
    return fallen if new < old - _MOST_SPOILT else None
