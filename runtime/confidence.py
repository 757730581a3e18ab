"""From the evidence for a pose to the probability that it is right, and its expected error."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.geometry import homogeneous
from fs6d_edge.core.tables import ConfidenceModel, DetectedConfidence, TrackedConfidence
from fs6d_edge.runtime.estimate import LOG_DISTANCE, Estimate

LEAST_CONFIDENCE = 0.5
# A fit that comes this much nearer than any right pose did has run away, and sees only texture.
_TOO_NEAR = np.log(0.75)
_MOST_SHARED = 0.5
_UNLIKELY_LOGIT = -5.0

SomeModel = TypeVar("SomeModel", bound=ConfidenceModel)


def chances(model: ConfidenceModel, evidence: Array) -> Array:
    """(..., 2). Evidence beyond the bounds can count against a pose, and never for it."""
    seen, bounded = (homogeneous(e)[..., None] for e in (evidence, evidence.clip(*model.bounds)))
    logits = np.minimum(seen * model.odds, bounded * model.odds).sum(-2)
    possible = evidence[..., LOG_DISTANCE, None] > model.bounds[0, LOG_DISTANCE] + _TOO_NEAR
    return np.exp(-np.logaddexp(0, -logits)) * possible


def untrusting(kind: type[SomeModel]) -> SomeModel:
    """A model that believes no pose, for networks that have learnt nothing yet."""
    odds = np.zeros((kind.FEATURES + 1, 2))
    odds[-1] = _UNLIKELY_LOGIT
    return kind(odds, np.zeros((kind.FEATURES + 1, 3)), np.zeros((2, kind.FEATURES)))


@dataclass(frozen=True)
class Rated:
    estimate: Estimate
    presence: float  # the probability that the object is there, roughly as placed
    confidence: float
    sigma: Array  # on renders
    sigma_gains: Sequence[float]  # from there to the photographs that it was fine-tuned on


class Judge:
    def __init__(self, bundle: Bundle) -> None:
        self.detected = bundle.table(DetectedConfidence)
        self.tracked = bundle.table(TrackedConfidence)
        self._sigma_gains = bundle.notes.sigma_gains

    def rate(self, estimate: Estimate) -> Rated:
        model = self.tracked if estimate.unrefined is None else self.detected
        presence, precise = chances(model, estimate.evidence).tolist()
        sigma = np.exp(homogeneous(estimate.evidence) @ model.errors)
        gains = self._sigma_gains[estimate.index]
        return Rated(estimate, presence, presence * precise, sigma, gains)

    def best(self, estimates: Iterable[Estimate], least_confidence: float) -> list[Rated]:
        rated = (self.rate(estimate) for estimate in estimates)
        return distinct(r for r in rated if r.confidence >= least_confidence)


def distinct(rated: Iterable[Rated]) -> list[Rated]:
    """Most confident first. A pose that rests on a better one's pixels is a ghost, and goes."""
    kept: list[Rated] = []
    for one in sorted(rated, key=lambda r: -r.confidence):
        if all(one.estimate.share_within(other.estimate) < _MOST_SHARED for other in kept):
            kept.append(one)
    return kept
