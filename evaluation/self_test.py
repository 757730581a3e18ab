"""How well a bundle does on renders, by distance and occlusion."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fs6d_edge.evaluation.metrics import MISSED, TOLERANCE, Errors
from fs6d_edge.evaluation.trials import Attempt, Trial
from fs6d_edge.runtime.confidence import LEAST_CONFIDENCE, Judge
from fs6d_edge.synthesis.scenes import Instance, Scene
from fs6d_edge.synthesis.subject import Subject

CAPTION = (
    "Self-test, measured on renders. Photographs will differ: measure them with `fs6d-edge eval`."
)
COLUMNS = (
    "object",
    "distance, m",
    "hidden",
    "instances",
    "right, %",
    "sideways, mm",
    "depth, mm",
    "angle, °",
)
_CLEAR, _HALF_HIDDEN = 0.85, 0.5
# An object is learnt when this share of its nearest clear views is right.
_LEARNT = 0.5


@dataclass(frozen=True)
class Outcome:
    scene: Scene
    instance: Instance
    best: Attempt | None

    @property
    def errors(self) -> Errors:
        return self.best.errors if self.best else MISSED


def outcomes(trials: list[Trial]) -> list[Outcome]:
    """One for each instance that is at least half in view."""
    return [
        Outcome(
            trial.scene,
            instance,
            min(
                (a for a in trial.attempts if a.instance is instance),
                key=lambda a: a.errors.add,
                default=None,
            ),
        )
        for trial in trials
        for instance in trial.scene.instances
        if instance.visible >= _HALF_HIDDEN
    ]


def summarise(trials: list[Trial], subjects: list[Subject], judge: Judge) -> dict[str, Any]:
    """Rows of text under COLUMNS, a line on confidence, and the objects that were not learnt."""
    rows, unlearnt, everything = [], [], outcomes(trials)
    for index, subject in enumerate(subjects):
        part, edges = subject.part, np.geomspace(*subject.distances, 4)
        groups: dict[tuple[int, bool], list[Errors]] = {}
        for outcome in (o for o in everything if o.instance.index == index):
            band = int(np.searchsorted(edges[1:3], np.linalg.norm(outcome.instance.t)))
            groups.setdefault((band, outcome.instance.visible < _CLEAR), []).append(outcome.errors)
        for (band, hidden), errors in sorted(groups.items()):
            near, far = edges[band : band + 2] * part.diameter_m
            labels = [part.name, f"{near:.2f}-{far:.2f}", "15-50%" if hidden else "under 15%"]
            rows.append(labels + _figures(errors, part.diameter_m * 1000))
        if not groups or _share_right(groups[min(groups)]) < _LEARNT:
            unlearnt.append(part.name)
    reported = [
        attempt.errors
        for trial in trials
        for attempt in trial.attempts
        if judge.rate(attempt.estimate).confidence >= LEAST_CONFIDENCE
    ]
    line = (
        f"Of the {len(reported)} poses with confidence over {LEAST_CONFIDENCE}, "
        f"{_share_right(reported):.0%} are right."
    )
    right = [
        _share_right([o.errors for o in everything if o.instance.index == index])
        for index in range(len(subjects))
    ]
    return {"rows": rows, "confidence": line, "unlearnt": unlearnt, "right": right}


def compare(fp32: list[Trial], int8: list[Trial]) -> dict[str, float]:
    """ADD(-S) in percent at each precision, and the median shift of FP32's right poses."""
    before, after = outcomes(fp32), outcomes(int8)
    shifts = [
        np.linalg.norm(a.best.estimate.P[:, 3] - b.best.estimate.P[:, 3]) if b.best else 1.0
        for a, b in zip(before, after, strict=True)
        if a.best and a.errors.add < TOLERANCE
    ]
    shares = (100 * _share_right([o.errors for o in found]) for found in (before, after))
    return dict(zip(("fp32", "int8"), shares, strict=True)) | {
        "change": float(np.median(np.array(shifts or [1.0])))
    }


def _share_right(errors: list[Errors]) -> float:
    return sum(e.add < TOLERANCE for e in errors) / max(len(errors), 1)


def _figures(errors: list[Errors], diameter_mm: float) -> list[str]:
    found = [
        [e.sideways * diameter_mm, abs(e.depth) * diameter_mm, e.rotation_deg]
        for e in errors
        if e is not MISSED
    ]
    medians = [f"{value:.1f}" for value in np.median(found, axis=0)] if found else ["-"] * 3
    return [str(len(errors)), f"{_share_right(errors) * 100:.0f}", *medians]
