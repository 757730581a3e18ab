"""From the evidence for a pose to the probability that it is right, and its expected error."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.geometry import homogeneous
from fs6d_edge.runtime.estimate import LOG_DISTANCE, Estimate

LEAST_CONFIDENCE = 0.5
# A fit that comes this much nearer than any right pose did has run away, and sees only texture.
_TOO_NEAR = np.log(0.75)
_MOST_SHARED = 0.5


@dataclass(frozen=True)
class Calibration:
    """Linear models on the evidence, each (features + 1, outputs), fitted at onboarding."""

    # Logits of "this is the object, roughly placed" and, given that, of "within tolerance".
    odds: Array
    # Logs of the error sideways and in depth (diameters) and in angle (radians).
    errors: Array
    bounds: Array  # (2, features): the least and greatest evidence of roughly right poses

    def chances(self, evidence: Array) -> Array:
        """(..., 2). Evidence beyond the bounds can count against a pose, and never for it."""
        seen, bounded = (homogeneous(e)[..., None] for e in (evidence, evidence.clip(*self.bounds)))
        logits = np.minimum(seen * self.odds, bounded * self.odds).sum(-2)
        possible = evidence[..., LOG_DISTANCE, None] > self.bounds[0, LOG_DISTANCE] + _TOO_NEAR
        return np.exp(-np.logaddexp(0, -logits)) * possible

    def sigma(self, evidence: Array) -> Array:
        return np.exp(homogeneous(evidence) @ self.errors)


@dataclass(frozen=True)
class Rated:
    estimate: Estimate
    presence: float  # the probability that the object is there, roughly as placed
    confidence: float
    sigma: Array  # on renders
    sigma_gains: Sequence[float]  # from there to the photographs that it was fine-tuned on


class Judge:
    def __init__(self, bundle: Bundle) -> None:
        self.detected, self.tracked = (
            Calibration(**bundle.arrays(f"calibration/{kind}")) for kind in ("detected", "tracked")
        )
        self._sigma_gains = bundle.sigma_gains

    def rate(self, estimate: Estimate) -> Rated:
        calibration = self.tracked if estimate.unrefined is None else self.detected
        presence, precise = calibration.chances(estimate.evidence).tolist()
        sigma = calibration.sigma(estimate.evidence)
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
