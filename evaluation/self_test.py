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
    index: int
    band: int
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
            first = next(iter(trial.attempts_at(target)), None)
            groups[_group_of(target, subjects[target.index])].append(first)
            if first is None:
                failures.add_missed(scene, target)
    bands = tuple(_band(subjects[key.index], key, groups[key]) for key in sorted(groups))
    record = SelfTestRecord(bands, len(verdicts), sum(verdicts))
    names = [subject.part.name for subject in subjects]
    return SelfTest(record, [name for name in names if not record.is_learnt(name)], failures)


def _group_of(instance: Instance, subject: Subject) -> _Group:
    band = np.searchsorted(band_edges(subject)[1:-1], instance.pose.distance)
    return _Group(instance.index, int(band), bool(instance.visible < CLEAR))


def _band(subject: Subject, group: _Group, attempts: list[Attempt | None]) -> Band:
    diameter_m = subject.part.diameter_m
    near_m, far_m = (band_edges(subject)[group.band : group.band + 2] * diameter_m).tolist()
    found = [attempt for attempt in attempts if attempt]
    medians = None
    if found:
        medians = Medians(
            sideways_m=float(np.median([one.errors.sideways for one in found]) * diameter_m),
            depth_m=float(np.median([abs(one.errors.depth) for one in found]) * diameter_m),
            angle_deg=float(np.median([one.errors.rotation_deg for one in found])),
        )
    right = sum(attempt.is_right for attempt in found)
    return Band(subject.part.name, near_m, far_m, group.hidden, len(attempts), right, medians)
