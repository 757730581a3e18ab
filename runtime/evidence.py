"""The measures that say how far a pose can be trusted, and their form for a linear model."""

from typing import NamedTuple

import numpy as np

from fs6d_edge.core.arrays import Array

# The features begin with the log of the distance.
LOG_DISTANCE = 0
# A box that scores more than this is no surer for it.
SURE_BOX = 0.8
_TINY = 1e-12


class FitEvidence(NamedTuple):
    """How well a pose agrees with the translation branch's maps. Lengths are in diameters."""

    distance: float
    xyz_cost: float  # the mean robust cost, in predicted errors
    xyz_error: float  # the median residual
    outline_error: float  # from the model's outline to the map's, in crop pixels
    visible: float  # the share of the model's outline that borders visible pixels
    area: float  # the share of the crop that is visible object
    turn_variance: float
    depth_variance: float

    def features(self) -> Array:
        """Logs, after adding to each measure the value under which less means nothing."""
        return np.log(np.maximum(np.add(self, FIT_FLOORS), _TINY))


FIT_FLOORS = FitEvidence(
    distance=0.0,
    xyz_cost=0.02,
    xyz_error=0.001,
    outline_error=0.05,
    visible=0.05,
    area=0.01,
    turn_variance=0.0,
    depth_variance=0.0,
)
TURN_FLOOR = 0.1
SHIFT_FLOOR = 0.03


class DetectionEvidence(NamedTuple):
    """What the detector and the two branches made of a pose before it was refined."""

    box_score: float
    turn: float  # from the rotation branch's answer to the fit, in radians
    shift: float  # from the translation branch's distance to the fit's, in diameters
    verification: float  # the best candidate's score

    def features(self) -> Array:
        """Logs, but for the verification score, which is already a logit."""
        box_score = min(max(self.box_score, _TINY), SURE_BOX)
        logs = np.log([box_score, self.turn + TURN_FLOOR, self.shift + SHIFT_FLOOR])
        return np.append(logs, self.verification)


class Evidence(NamedTuple):
    """All that is known for or against one pose."""

    fit: FitEvidence
    detection: DetectionEvidence | None = None

    def features(self) -> Array:
        """The fit's, and then any detection's."""
        if self.detection is None:
            return self.fit.features()
        return np.concatenate([self.fit.features(), self.detection.features()])
