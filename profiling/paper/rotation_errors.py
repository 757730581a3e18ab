"""The rotation branch's own errors, split as the paper splits them: viewpoint and in-plane."""

from typing import NamedTuple

import numpy as np

from fs6d_edge.backends import open_backend
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.geometry import angle_between, in_plane, in_plane_between, look_along, unit
from fs6d_edge.core.parts import Part
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.tables import Codebook
from fs6d_edge.evaluation.predict import BoxSource, Prediction, best_estimates
from fs6d_edge.profiling.paper.study import Study
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.runtime.cropping import take_crop
from fs6d_edge.runtime.pipeline import Pipeline

# The row of a rotation that is the camera's line of sight, in the object's frame.
_SIGHT = 2


class RotationErrors(NamedTuple):
    """One target's, in degrees. All are infinite for a target that got no pose."""

    first_viewpoint: float = np.inf  # of retrieval's first candidate
    viewpoint: float = np.inf  # after verification
    in_plane: float = np.inf
    in_plane_from_true_viewpoint: float = np.inf


def rotation_errors(
    study: Study, bundle: Bundle, boxes: BoxSource = "detector"
) -> list[RotationErrors]:
    """For every target of the study."""
    backend = open_backend(bundle, "cpu")
    codebook = bundle.codebook
    predictions = best_estimates(Pipeline(bundle, backend), study.images, study.indices, boxes)
    errors = []
    for prediction in predictions:
        part = bundle.parts[prediction.estimate.index]
        errors.append(_errors_of(prediction, part, backend, codebook))
    targets = 0
    for image in study.images:
        targets += sum(image.targets.get(bop_id, 0) for bop_id in study.indices)
    return errors + [RotationErrors()] * (targets - len(errors))


def _errors_of(
    prediction: Prediction, part: Part, backend: Backend, codebook: Codebook
) -> RotationErrors:
    unrefined = prediction.estimate.unrefined
    assert unrefined is not None
    truth = _nearest_truth(prediction, part)
    # Rotations are compared in a camera that has turned to look straight at the object.
    to_centred = look_along(truth.translation)
    look_alikes = to_centred @ truth.rotation @ part.unit_symmetries[:, :3, :3]
    first = to_centred @ unrefined.retrieved
    verified = to_centred @ unrefined.pose.rotation
    regressed = to_centred @ _from_true_viewpoint(prediction, truth, backend, codebook)
    return RotationErrors(
        first_viewpoint=_viewpoint_error(first, look_alikes),
        viewpoint=_viewpoint_error(verified, look_alikes),
        in_plane=_in_plane_error(verified, look_alikes),
        in_plane_from_true_viewpoint=_in_plane_error(regressed, look_alikes),
    )


def _nearest_truth(prediction: Prediction, part: Part) -> Rigid:
    """The unit frame's pose, of whichever instance the estimate is nearest to."""
    centre = prediction.estimate.pose.translation
    own = [truth for truth in prediction.frame.truths if truth.bop_id == prediction.bop_id]
    poses = [part.as_unit_pose(truth.pose) for truth in own]
    return min(poses, key=lambda pose: float(np.linalg.norm(pose.translation - centre)))


def _from_true_viewpoint(
    prediction: Prediction, truth: Rigid, backend: Backend, codebook: Codebook
) -> Array:
    """The rotation that regression gives from the codebook's view nearest to the true one."""
    index = prediction.estimate.index
    crop = prediction.estimate.crop
    true_sight = unit(truth.translation) @ truth.rotation
    view = (codebook.rotations[index, :, _SIGHT] @ true_sight).argmax()
    code = codebook.codes[index, view].astype(np.float32)
    template = code @ codebook.basis[index].astype(np.float32) + codebook.mean[index]

    feeds = {
        "crops": take_crop(prediction.view, crop)[None],
        "object_index": np.array([index], np.int32),
    }
    maps = backend.run(("retrieval",), feeds, ("query_map", "template_maps"))
    # It takes the place of every candidate, so all their turns are the same.
    maps["template_maps"][:] = template.reshape(maps["query_map"].shape)
    cos_sin = backend.run(("regression",), maps, ("cos_sin",))["cos_sin"][0, 0]
    return crop.R_crop_camera.T @ in_plane(cos_sin) @ codebook.rotations[index, view]


def _viewpoint_error(rotation: Array, look_alikes: Array) -> float:
    cosine = (look_alikes[:, _SIGHT] @ rotation[_SIGHT]).max()
    return float(np.degrees(np.arccos(cosine.clip(-1, 1))))


def _in_plane_error(rotation: Array, look_alikes: Array) -> float:
    nearest = look_alikes[angle_between(look_alikes, rotation).argmin()]
    cos, sin = in_plane_between(nearest, rotation)
    return abs(float(np.degrees(np.arctan2(sin, cos))))
