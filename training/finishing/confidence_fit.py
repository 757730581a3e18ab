"""Fitting runtime.confidence's models to trials."""

import numpy as np
from scipy.special import expit

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import homogeneous
from fs6d_edge.evaluation.metrics import TOLERANCE
from fs6d_edge.evaluation.trials import Trial
from fs6d_edge.runtime.confidence import SomeModel, untrusting

# ADD(-S) under this, in diameters: the right object, roughly placed.
_ROUGH = 0.4
_LEAST_EXAMPLES = 10


def fit_confidence(trials: list[Trial], kind: type[SomeModel]) -> SomeModel:
    attempts = [attempt for trial in trials for attempt in trial.attempts]
    add = np.array([attempt.errors.add for attempt in attempts])
    rough = add < _ROUGH
    if rough.sum() < _LEAST_EXAMPLES:  # nothing was learnt, so no pose is to be believed
        return untrusting(kind)
    evidence = np.stack([attempt.estimate.evidence.features() for attempt in attempts])
    odds = [_logistic(evidence, rough), _logistic(evidence[rough], add[rough] < TOLERANCE)]
    errors = [
        [a.errors.sideways, abs(a.errors.depth), np.radians(a.errors.rotation_deg)]
        for a in attempts
    ]
    spread = _spread(evidence[rough], np.array(errors)[rough])
    return kind(np.stack(odds, 1), spread, np.percentile(evidence[rough], [0.5, 99.5], 0))


def _standardiser(evidence: Array) -> Array:
    """The matrix that takes homogeneous evidence to zero mean and unit spread."""
    scale = 1 / (evidence.std(0) + 1e-3)
    matrix = np.diag([*scale, 1.0])
    matrix[-1, :-1] = -evidence.mean(0) * scale
    return matrix


def _logistic(evidence: Array, labels: Array) -> Array:
    """Newton's method, with a ridge: the features are correlated, and photographs shift them."""
    standardise = _standardiser(evidence)
    X, weights = homogeneous(evidence) @ standardise, np.zeros(len(standardise))
    ridge = np.diag([3.0] * evidence.shape[1] + [0.1])
    for _ in range(30):
        p = expit(X @ weights)
        weights -= np.linalg.solve(
            (X.T * p * (1 - p)) @ X + ridge, X.T @ (p - labels) + ridge @ weights
        )
    return standardise @ weights


def _spread(evidence: Array, errors: Array) -> Array:
    """Log errors by ridge regression, then raised until 68% of the errors are under them."""
    standardise = _standardiser(evidence)
    X, logs = homogeneous(evidence) @ standardise, np.log(errors + 1e-4)
    weights = np.linalg.solve(X.T @ X + np.diag([20.0] * evidence.shape[1] + [0]), X.T @ logs)
    weights[-1] += np.percentile(logs - X @ weights, 68, axis=0)
    return standardise @ weights
