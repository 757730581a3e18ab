"""Scaling a bundle's sigma to the errors that it makes on labelled photographs."""

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.notes import SigmaGains
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.evaluation.metrics import ScoringModel, pose_errors
from fs6d_edge.evaluation.predict import best_estimates
from fs6d_edge.evaluation.trials import unit_model
from fs6d_edge.export.precision import on_cpu
from fs6d_edge.runtime.confidence import LEAST_CONFIDENCE
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.synthesis.subject import Subject
from fs6d_edge.training.photographs.shots import Shot
from fs6d_edge.training.preparing.subjects import subjects_of

_COVERED_PERCENT = 68
# Errors on frames that were trained on are smaller than on others, so more must be covered.
_COVERED_PERCENT_OF_SEEN = 85
# With few photographs the gains stay near one, as if so many more had agreed with it.
_PRIOR_POSES = 4
# Labels that the bundle made itself can agree with it far better than the truth does.
_LEAST_GAIN = 0.3


def with_fitted_sigma(bundle: Bundle, shots: list[Shot], seen: bool = False) -> Bundle:
    """Each object in `shots` gets a gain on each axis, so that sigma covers 68% of its errors.

    `seen` says that the bundle was trained on them.
    """
    percent = _COVERED_PERCENT_OF_SEEN if seen else _COVERED_PERCENT
    unscaled = bundle.with_notes(sigma_gains=(SigmaGains(),) * len(bundle.parts))
    ratios = errors_in_sigmas(unscaled, shots)
    gains = [
        _gains(ratios[index], percent) if index in ratios else old
        for index, old in enumerate(bundle.notes.sigma_gains)
    ]
    return bundle.with_notes(sigma_gains=tuple(gains))


def _gains(ratios: list[Array], percent: float) -> SigmaGains:
    measured = np.maximum(np.percentile(ratios, percent, axis=0), _LEAST_GAIN)
    trust = len(ratios) / (len(ratios) + _PRIOR_POSES)
    return SigmaGains(*(measured**trust).tolist())


def errors_in_sigmas(bundle: Bundle, shots: list[Shot]) -> dict[int, list[Array]]:
    """For each object, the sideways, depth and angle errors of its reported poses."""
    pipeline = Pipeline(bundle, on_cpu(bundle, "fp32"))
    models = [_metric_model(subject) for subject in subjects_of(bundle)]
    ratios: dict[int, list[Array]] = {}
    for shot in shots:
        for found in best_estimates(pipeline, [shot.frame], shot.indices):
            if found.estimate.confidence < LEAST_CONFIDENCE:
                continue
            index = found.estimate.index
            reported = pipeline.as_pose(found.estimate, found.view)
            pose = Rigid.from_matrix(reported.T_camera_object)
            options = (
                pose_errors(pose, truth.pose, models[index], shot.frame.camera.K)
                for truth in shot.frame.truths
                if truth.bop_id == found.bop_id
            )
            errors = min(options, key=lambda option: option.add)
            made = np.array([errors.sideways, abs(errors.depth), errors.rotation_deg])
            ratios.setdefault(index, []).append(made / reported.sigma)
    return ratios


def _metric_model(subject: Subject) -> ScoringModel:
    """In the mesh file's frame, in metres."""
    part = subject.part
    points = unit_model(subject).points * part.diameter_m + part.centre_m
    return ScoringModel(points, part.diameter_m, part.symmetry.as_table())
