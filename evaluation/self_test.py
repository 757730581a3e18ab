"""What `run` would report on fresh renders, by object, distance and occlusion."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from fs6d_edge.core.notes import Band, Medians, SelfTestRecord
from fs6d_edge.evaluation.failures import Failures
from fs6d_edge.evaluation.trial_frames import band_edges, fresh_frames
from fs6d_edge.evaluation.trials import Attempt, judged, unit_model, view_of
from fs6d_edge.runtime.confidence import LEAST_CONFIDENCE
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.synthesis.scenes import Instance
from fs6d_edge.synthesis.subject import Subject

# Of each object across its range, and again nearby. About 50 are then near and clear, on which
# an object that is right three times in four fails by chance once in some thousands.
INSTANCES = 60
# An instance with less of it in view counts as partly hidden.
CLEAR = 0.85


@dataclass(frozen=True)
class SelfTest:
    """The figures, the objects that failed, and pictures of the worst cases."""

    record: SelfTestRecord
    unlearnt: list[str]
    failures: Failures


@dataclass(frozen=True, order=True)
class _Group:
    """The targets that share a row of the table."""

    index: int  # of their object in the bundle
    band: int  # of distance, from the nearest
    hidden: bool


def run_self_test(
    pipeline: Pipeline, subjects: list[Subject], instances: int = INSTANCES
) -> SelfTest:
    """A target counts as right if the most confident pose that is reported for it is right."""
    models = [unit_model(subject) for subject in subjects]
    groups: dict[_Group, list[Attempt | None]] = defaultdict(list)
    failures = Failures([subject.part for subject in subjects])
    verdicts: list[bool] = []
    for scene in fresh_frames(subjects, instances):
        trial = judged(scene, pipeline.find(view_of(scene), LEAST_CONFIDENCE), models)
        for attempt in trial.attempts:
            verdicts.append(attempt.is_right)
            if not attempt.is_right:
                failures.add_wrong(scene, attempt)
        for target in trial.targets:
            attempts = trial.attempts_at(target)
            most_confident = attempts[0] if attempts else None
            groups[_group_of(target, subjects[target.index])].append(most_confident)
            if most_confident is None:
                failures.add_missed(scene, target)
    bands = tuple(_band(subjects[group.index], group, groups[group]) for group in sorted(groups))
    record = SelfTestRecord(bands, len(verdicts), sum(verdicts))
    names = [subject.part.name for subject in subjects]
    unlearnt = [name for name in names if not record.is_learnt(name)]
    return SelfTest(record, unlearnt, failures)


def _group_of(instance: Instance, subject: Subject) -> _Group:
    inner_edges = band_edges(subject)[1:-1]
    band = int(np.searchsorted(inner_edges, instance.pose.distance))
    return _Group(instance.index, band, hidden=bool(instance.visible < CLEAR))


def _band(subject: Subject, group: _Group, attempts: list[Attempt | None]) -> Band:
    """`attempts` has one for each of the group's targets, or None where no pose was reported."""
    part = subject.part
    edges_m = band_edges(subject) * part.diameter_m
    near_m = float(edges_m[group.band])
    far_m = float(edges_m[group.band + 1])
    found = [attempt for attempt in attempts if attempt]
    right = sum(attempt.is_right for attempt in found)
    medians = _medians(found, part.diameter_m) if found else None
    return Band(part.name, near_m, far_m, group.hidden, len(attempts), right, medians)


def _medians(attempts: list[Attempt], diameter_m: float) -> Medians:
    errors = [attempt.errors for attempt in attempts]
    return Medians(
        sideways_m=float(np.median([error.sideways for error in errors]) * diameter_m),
        depth_m=float(np.median([abs(error.depth) for error in errors]) * diameter_m),
        angle_deg=float(np.median([error.rotation_deg for error in errors])),
    )
