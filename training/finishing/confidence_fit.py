"""Fitting runtime.confidence's models to trials."""

import numpy as np
from scipy.special import expit

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import homogeneous
from fs6d_edge.evaluation.metrics import TOLERANCE, Errors
from fs6d_edge.evaluation.trials import Trial
from fs6d_edge.runtime.confidence import SomeModel, untrusting

# ADD(-S) under this, in diameters: the right object, roughly placed.
_ROUGH = 0.4
_LEAST_EXAMPLES = 10
# A model's bounds leave out the wildest few of each feature's values.
_BOUNDS_PERCENT = (0.5, 99.5)
# As one standard deviation does.
_COVERED_PERCENT = 68
# Ridges on the standardised weights: the features are correlated, and photographs shift them.
_ODDS_RIDGE = 3.0
_ODDS_CONSTANT_RIDGE = 0.1
_ERRORS_RIDGE = 20.0
_NEWTON_STEPS = 30
# Added to a feature's spread before dividing by it, and to an error before taking its log.
_LEAST_SPREAD = 1e-3
_LEAST_ERROR = 1e-4
# The constant's place among a model's weights.
_CONSTANT = -1


def fit_confidence(trials: list[Trial], kind: type[SomeModel]) -> SomeModel:
    """A model of how likely a pose is to be right, and how far out, given its evidence."""
    attempts = [attempt for trial in trials for attempt in trial.attempts]
    add = np.array([attempt.errors.add for attempt in attempts])
    is_rough = add < _ROUGH
    if is_rough.sum() < _LEAST_EXAMPLES:  # nothing was learnt, so no pose is to be believed
        return untrusting(kind)
    features = np.stack([attempt.estimate.evidence.features() for attempt in attempts])
    errors = np.array([_sizes_of(attempt.errors) for attempt in attempts])
    presence = _logistic(features, is_rough)
    precision = _logistic(features[is_rough], add[is_rough] < TOLERANCE)
    return kind(
        odds=np.stack([presence, precision], axis=1),
        errors=_log_errors(features[is_rough], errors[is_rough]),
        bounds=np.percentile(features[is_rough], _BOUNDS_PERCENT, axis=0),
    )


def _sizes_of(errors: Errors) -> list[float]:
    return [errors.sideways, abs(errors.depth), np.radians(errors.rotation_deg)]


def _standardiser(features: Array) -> Array:
    """The matrix that takes homogeneous features to zero mean and unit spread."""
    scale = 1 / (features.std(0) + _LEAST_SPREAD)
    matrix = np.diag([*scale, 1.0])
    matrix[_CONSTANT, :_CONSTANT] = -features.mean(0) * scale
    return matrix


def _ridge(features: Array, on_features: float, on_constant: float) -> Array:
    return np.diag([on_features] * features.shape[1] + [on_constant])


def _logistic(features: Array, labels: Array) -> Array:
    """Logistic regression by Newton's method."""
    standardise = _standardiser(features)
    rows = homogeneous(features) @ standardise
    ridge = _ridge(features, _ODDS_RIDGE, _ODDS_CONSTANT_RIDGE)
    weights = np.zeros(len(standardise))
    for _ in range(_NEWTON_STEPS):
        chances = expit(rows @ weights)
        gradient = rows.T @ (chances - labels) + ridge @ weights
        hessian = (rows.T * chances * (1 - chances)) @ rows + ridge
        weights -= np.linalg.solve(hessian, gradient)
    return standardise @ weights


def _log_errors(features: Array, errors: Array) -> Array:
    """Log errors by ridge regression, then raised until 68% of the errors are under them."""
    standardise = _standardiser(features)
    rows = homogeneous(features) @ standardise
    logs = np.log(errors + _LEAST_ERROR)
    ridge = _ridge(features, _ERRORS_RIDGE, on_constant=0)
    weights = np.linalg.solve(rows.T @ rows + ridge, rows.T @ logs)
    weights[_CONSTANT] += np.percentile(logs - rows @ weights, _COVERED_PERCENT, axis=0)
    return standardise @ weights
