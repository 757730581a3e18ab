"""How far each graph's outputs are from a reference's, in the units that each is used in.

One figure over a whole tensor would let its large channels hide its small ones, so channels are
judged apart, and the worst is given. INT8's noise can be as large as a real fault, but it has no
pattern, so a map's gain and position are measured too.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import OUTLINE_REACH_PX
from fs6d_edge.core.graphs import MASK, OUTLINE, OUTLINE_LOG_ERROR, XYZ, XYZ_LOG_ERROR
from fs6d_edge.runtime.detection import BOX, OBJECT, SCORE

Tensors = Mapping[str, Array]

# The axes of a batch of maps.
_ALL_BUT_CHANNELS = (0, 2, 3)
_ROWS_AND_COLUMNS = (2, 3)
_BEST_DETECTIONS = 5
# Fewer pixels than this say little, so a map that has no more is judged over all of its own.
_LEAST_PIXELS = 100
# A channel whose values, or whose slopes, are much fainter than these has no gain, or no position.
_FAINT_VALUE = 0.02
_FAINT_SLOPE = 0.004


class _CommonViews(NamedTuple):
    """Indices, into tensors of shape (crops, candidates, ...), of the views that both chose."""

    crops: Array
    found: tuple[Array, Array]
    reference: tuple[Array, Array]


def output_errors(graph: str, found: Tensors, reference: Tensors) -> dict[str, float]:
    """Each measure of `graph`'s outputs, by name."""
    return _MEASURES[graph](_all_or_nothing(found), reference)


def chain_errors(found: Tensors, reference: Tensors) -> dict[str, float]:
    """The measures of a call that the pipeline makes, in which one graph's errors feed the next."""
    found = _all_or_nothing(found)
    if "candidates" not in found:
        return _map_errors(found["maps"], reference["maps"])
    common = _common_views(found, reference)
    turns = _degrees_between(found["cos_sin"][common.found], reference["cos_sin"][common.reference])
    scores = np.abs(found["scores"][common.found] - reference["scores"][common.reference])
    return _translation_errors(found, reference) | {
        "candidates": _lost_similarity(found["candidates"], reference),
        "chained turns": _worst_crop(turns, common.crops),
        "chained scores": _worst_crop(scores, common.crops),
    }


def _worst_crop(errors: Array, crops: Array) -> float:
    """A candidate that fits badly has an unsteady turn, so a crop is judged by its median."""
    medians = [np.median(errors[crops == crop]) for crop in set(crops)]
    return float(np.max(medians, initial=0))


def _all_or_nothing(found: Tensors) -> Tensors:
    """A tensor with one number that is not finite becomes all NaN, which no measure can miss."""
    return {
        name: array if np.isfinite(array).all() else np.full_like(array, np.nan)
        for name, array in found.items()
    }


def _detector_errors(found: Tensors, reference: Tensors) -> dict[str, float]:
    """Each strong box against the likest one found, since rounding may reorder near ties."""
    rows = found["detections"].astype(float)
    best_score = reference["detections"][0, SCORE]
    strong = reference["detections"][:_BEST_DETECTIONS]
    strong = strong[strong[:, SCORE] >= best_score / 2]
    left, top, right, bottom = strong[:, BOX].T
    sides = np.maximum(right - left, bottom - top)
    # Each of these is (strong boxes, rows).
    box_errors = np.abs(strong[:, None, BOX] - rows[:, BOX]).max(-1) / sides[:, None]
    box_errors[strong[:, None, OBJECT] != rows[:, OBJECT]] = np.inf
    score_errors = np.abs(strong[:, None, SCORE] - rows[:, SCORE])
    matches = np.arange(len(strong)), (box_errors + score_errors).argmin(1)
    # A box that PyTorch does not see at all shows as a best score that is too high.
    excess = float(rows[:, SCORE].max() - best_score)
    return {
        "boxes": _lower_median(box_errors[matches]),
        "box scores": max(_lower_median(score_errors[matches]), excess),
    }


def _lower_median(errors: Array) -> float:
    """Rounding can merge two peaks into one, and so lose a box. A fault spoils them all."""
    return float(np.sort(errors)[(len(errors) - 1) // 2])


def _retrieval_errors(found: Tensors, reference: Tensors) -> dict[str, float]:
    common = _common_views(found, reference)
    templates = found["template_maps"][common.found] - reference["template_maps"][common.reference]
    query = found["query_map"] - reference["query_map"]
    evenly = 1 / query[:, 0].size
    return {
        "viewpoint": _worst_channel(found["viewpoint"] - reference["viewpoint"]),
        "candidates": _lost_similarity(found["candidates"], reference),
        "query map": _worst_channel(query),
        "query map's gain": _multiple_of(reference["query_map"], query, evenly, _FAINT_VALUE),
        # Among many equally good views, none need be in common.
        "template maps": _worst_channel(templates) if len(templates) else 0.0,
    }


def _common_views(found: Tensors, reference: Tensors) -> _CommonViews:
    is_same = found["candidates"][:, :, None] == reference["candidates"][:, None]
    crops, found_places, reference_places = np.nonzero(is_same)
    return _CommonViews(crops, (crops, found_places), (crops, reference_places))


def _lost_similarity(candidates: Array, reference: Tensors) -> float:
    """A symmetric object has many views that are as good, so views are judged by similarity."""
    similarity = reference["similarity"]
    are_in_range = candidates.min() >= 0 and candidates.max() < similarity.shape[1]
    are_distinct = np.diff(np.sort(candidates)).all()
    if not (are_in_range and are_distinct):
        return np.inf
    best = np.take_along_axis(similarity, reference["candidates"], 1)
    return _root_mean_square(best - np.take_along_axis(similarity, candidates, 1))


def _regression_errors(found: Tensors, reference: Tensors) -> dict[str, float]:
    return {"turns": _root_mean_square(_degrees_between(found["cos_sin"], reference["cos_sin"]))}


def _degrees_between(found: Array, expected: Array) -> Array:
    """By the chord, which also counts a cosine and sine that are not of length 1."""
    return np.degrees(np.linalg.norm(found - expected, axis=-1))


def _verification_errors(found: Tensors, reference: Tensors) -> dict[str, float]:
    return {"turns' scores": _root_mean_square(found["scores"] - reference["scores"])}


def _translation_errors(found: Tensors, reference: Tensors) -> dict[str, float]:
    code = _worst_channel(found["translation_code"] - reference["translation_code"])
    return _map_errors(found["maps"], reference["maps"]) | {"translation": code}


def _map_errors(found: Array, expected: Array) -> dict[str, float]:
    weights = _pixel_weights(expected)
    errors = found.astype(float) - expected
    sizes = np.sqrt((weights * errors**2).sum(_ALL_BUT_CHANNELS))
    evenly = 1 / expected[:, MASK].size
    shifts = [
        _multiple_of(slopes, errors, evenly, _FAINT_SLOPE)
        for slopes in np.gradient(expected, axis=_ROWS_AND_COLUMNS)
    ]
    return {
        "xyz": float(sizes[XYZ].max()),
        "xyz's error": float(sizes[XYZ_LOG_ERROR]),
        "mask": float(sizes[MASK]),
        "outline": float(sizes[OUTLINE]),
        "outline's error": float(sizes[OUTLINE_LOG_ERROR]),
        "maps' gain": _multiple_of(expected, errors, weights, _FAINT_VALUE),
        "maps' position": max(shifts),
    }


def _pixel_weights(maps: Array) -> Array:
    """Each channel over the pixels that refinement reads, and xyz weighted as it weights them."""
    visible = _or_all(maps[:, MASK] > 0)
    near_outline = _or_all(np.abs(maps[:, OUTLINE]) < OUTLINE_REACH_PX - 1)
    weights = np.ones(maps.shape)
    weights[:, XYZ] = (visible * np.exp(-2.0 * maps[:, XYZ_LOG_ERROR]))[:, None]
    weights[:, XYZ_LOG_ERROR] = visible
    weights[:, OUTLINE] = near_outline
    weights[:, OUTLINE_LOG_ERROR] = near_outline
    return weights / weights.sum(_ALL_BUT_CHANNELS, keepdims=True)


def _or_all(pixels: Array) -> Array:
    return pixels if pixels.sum() >= _LEAST_PIXELS else np.ones_like(pixels)


def _multiple_of(pattern: Array, errors: Array, weights: Array | float, faint: float) -> float:
    """How many times `pattern` best explains `errors`, in the channel where that is most."""
    shared = (weights * pattern * errors).sum(_ALL_BUT_CHANNELS)
    power = (weights * pattern**2).sum(_ALL_BUT_CHANNELS)
    return float(np.abs(shared / (power + faint**2)).max())


def _worst_channel(errors: Array) -> float:
    return float(np.max([_root_mean_square(channel) for channel in errors.swapaxes(0, 1)]))


def _root_mean_square(errors: Array) -> float:
    return float(np.sqrt(np.mean(np.square(errors, dtype=float))))


_MEASURES: dict[str, Callable[[Tensors, Tensors], dict[str, float]]] = {
    "detector": _detector_errors,
    "retrieval": _retrieval_errors,
    "regression": _regression_errors,
    "verification": _verification_errors,
    "translation": _translation_errors,
}
