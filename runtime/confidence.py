"""From the evidence for a pose to the probability that it is right, and its expected error."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import homogeneous
from fs6d_edge.runtime.refine import Fit

FEATURES = 12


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

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Calibration":
        return cls(arrays["odds"], arrays["errors"])

    def confidence(self, evidence: Array) -> Array:
        return np.exp(-np.logaddexp(0, -homogeneous(evidence) @ self.odds).sum(-1))

    def sigma(self, evidence: Array) -> Array:
        return np.exp(homogeneous(evidence) @ self.errors)
