"""From the evidence for a pose to the probability that it is right, and its expected error."""

from typing import TypeVar

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import homogeneous
from fs6d_edge.core.tables import ConfidenceModel
from fs6d_edge.runtime.estimate import Rating
from fs6d_edge.runtime.evidence import LOG_DISTANCE, Evidence

LEAST_CONFIDENCE = 0.5
# A fit that comes this much nearer than any right pose did has run away, and sees only texture.
TOO_NEAR = 0.75
_LOG_TOO_NEAR = np.log(TOO_NEAR)
# Times the far end of the working range. Beyond it, a fit can look good and be far out in depth.
TOO_FAR = 1.1
_UNLIKELY_LOGIT = -5.0

SomeModel = TypeVar("SomeModel", bound=ConfidenceModel)


def rate(model: ConfidenceModel, evidence: Evidence, far: float) -> Rating:
    """`model` is the bundle's for detected poses, or its one for tracked poses.

    `far` is the end of the object's working range, in diameters.
    """
    features = evidence.features()
    is_in_range = evidence.fit.distance < far * TOO_FAR
    presence, precision = (chances(model, features) * is_in_range).tolist()
    errors = np.exp(homogeneous(features) @ model.errors)
    return Rating(presence, presence * precision, *errors.tolist())


def chances(model: ConfidenceModel, features: Array) -> Array:
    """(..., 2): that the object is there and, if so, that the pose is within the tolerance.

    A feature beyond the model's bounds can count against a pose, and never for it.
    """
    least, greatest = model.bounds
    as_seen = homogeneous(features)[..., None] * model.odds
    as_bounded = homogeneous(features.clip(least, greatest))[..., None] * model.odds
    logits = np.minimum(as_seen, as_bounded).sum(-2)
    is_possible = features[..., LOG_DISTANCE, None] > least[LOG_DISTANCE] + _LOG_TOO_NEAR
    return np.exp(-np.logaddexp(0, -logits)) * is_possible


def untrusting(kind: type[SomeModel]) -> SomeModel:
    """A model that believes no pose, for networks that have learnt nothing yet."""
    odds = np.zeros((kind.FEATURES + 1, 2))
    odds[-1] = _UNLIKELY_LOGIT
    return kind(odds, np.zeros((kind.FEATURES + 1, 3)), np.zeros((2, kind.FEATURES)))
