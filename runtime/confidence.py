"""From the evidence for a pose to the probability that it is right, and its expected error."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import homogeneous
from fs6d_edge.runtime.refine import Fit

FEATURES = 12
_LOG_DISTANCE = 10
# A fit that comes this much nearer than any right pose did has run away, and sees only texture.
_TOO_NEAR = np.log(0.75)


def gather_evidence(
    fit: Fit, detector: Array, verification: Array, turn: Array, depth_gap: Array
) -> Array:
    """(b, FEATURES). `turn` and `depth_gap` are how far the fit moved from the two branches."""
    variance = np.linalg.inv(fit.information).diagonal(0, 1, 2)
    positive = [
        fit.xyz_cost + 0.02,
        fit.xyz_error + 1e-3,
        fit.outline_error + 0.05,
        fit.visible + 0.05,
        fit.area + 0.01,
        np.minimum(detector, 0.8),
        turn + 0.1,
        depth_gap + 0.03,
        variance[:, :3].sum(1),
        variance[:, 5],
        fit.P[:, 2, 3],
    ]
    return np.stack([*np.log(np.maximum(positive, 1e-12)), verification], 1)


@dataclass(frozen=True)
class Calibration:
    """Linear models on the evidence, each (FEATURES + 1, outputs), fitted at onboarding."""

    # Logits of "this is the object, roughly placed" and, given that, of "within tolerance".
    odds: Array
    # Logs of the error sideways and in depth (diameters) and in angle (radians).
    errors: Array
    bounds: Array  # (2, FEATURES): the least and greatest evidence of roughly right poses

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Calibration":
        return cls(arrays["odds"], arrays["errors"], arrays["bounds"])

    def confidence(self, evidence: Array) -> Array:
        """Evidence beyond the bounds can count against a pose, and never for it."""
        seen, bounded = (homogeneous(e)[..., None] for e in (evidence, evidence.clip(*self.bounds)))
        logits = np.minimum(seen * self.odds, bounded * self.odds).sum(-2)
        possible = evidence[..., _LOG_DISTANCE] > self.bounds[0, _LOG_DISTANCE] + _TOO_NEAR
        return np.exp(-np.logaddexp(0, -logits).sum(-1)) * possible

    def sigma(self, evidence: Array) -> Array:
        return np.exp(homogeneous(evidence) @ self.errors)
