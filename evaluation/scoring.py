"""Results matched to a dataset's labels, and summarised for each object."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from fs6d_edge.core.bop_files import reading
from fs6d_edge.core.images import read_image
from fs6d_edge.core.symmetry import Symmetry
from fs6d_edge.evaluation.bop import DatasetImage
from fs6d_edge.evaluation.metrics import (
    MISSED,
    TOLERANCE,
    Errors,
    ScoringModel,
    area_under_curve,
    pose_errors,
)
from fs6d_edge.evaluation.results import Result
from fs6d_edge.meshes.bop_models import model_path, models_folder, read_models_info
from fs6d_edge.meshes.mesh_files import read_surfaces

# BOP averages a recall over ten thresholds: for MSSD, these shares of the diameter, and for MSPD,
# so many pixels of a picture of the usual width.
_MSSD_THRESHOLDS = np.arange(1, 11) * 0.05
_MSPD_THRESHOLDS_PX = np.arange(1, 11) * 5
_USUAL_WIDTH_PX = 640
# BOP's scorer moves no point by more than 1% of the diameter in one step of a continuous symmetry.
_SYMMETRY_STEPS = 315
# By convention these are means over all targets, and the other figures are means over objects.
_OVER_TARGETS = ("mssd", "mspd")

# One object's errors in one frame: a row for each result, and a column for each true instance.
_ErrorTable = list[list[Errors]]


@dataclass(frozen=True)
class Summary:
    """Shares of the targets from 0 to 1; medians over the targets that got a pose."""

    targets: int
    add: float  # the share within TOLERANCE
    auc_10cm: float  # the area under ADD(-S)'s curve
    auc_1cm: float
    mssd: float  # BOP's average recall
    mspd: float
    within_5px: float  # by mean reprojection error
    rotation_deg: float  # this and the rest are medians
    depth_mm: float
    reprojection_px: float


def read_model(dataset: Path, bop_id: int) -> ScoringModel:
    """The points, diameter and symmetries that a dataset scores an object by, in metres."""
    folder = models_folder(dataset)
    surfaces = read_surfaces(model_path(folder, bop_id), materials=False)
    points_mm = np.concatenate([surface.vertices for surface in surfaces])
    with reading(folder / "models_info.json"):
        entry = read_models_info(folder)[bop_id]
        diameter_mm = entry["diameter"]
    symmetries = Symmetry.from_bop(entry).as_table(_SYMMETRY_STEPS)
    return ScoringModel(points_mm / 1000, diameter_mm / 1000, symmetries)


def score(
    dataset: Path, frames: list[DatasetImage], results: list[Result], bop_ids: list[int]
) -> dict[int, Summary]:
    """Each target is matched with the best-scored results for it, as many as it has instances."""
    found = defaultdict(list)
    for result in sorted(results, key=lambda result: -result.score):
        found[result.scene, result.image, result.bop_id].append(result)
    width = read_image(frames[0].path).shape[1]
    summaries = {}
    for bop_id in bop_ids:
        model = read_model(dataset, bop_id)
        tables = [
            _error_table(frame, bop_id, found[frame.scene, frame.image, bop_id], model)
            for frame in frames
            if frame.targets.get(bop_id)
        ]
        if tables:
            summaries[bop_id] = _summarise(tables, model.diameter, width)
    return summaries


def overall(summaries: list[Summary]) -> Summary:
    """The mean of several objects' summaries."""
    targets = [summary.targets for summary in summaries]
    means = {}
    for field in fields(Summary):
        if field.name != "targets":
            values = [getattr(summary, field.name) for summary in summaries]
            weights = targets if field.name in _OVER_TARGETS else None
            means[field.name] = float(np.average(values, weights=weights))
    return Summary(sum(targets), **means)


def _error_table(
    frame: DatasetImage, bop_id: int, results: list[Result], model: ScoringModel
) -> _ErrorTable:
    """The best results against the most visible instances, as many of each as are to be found."""
    count = frame.targets[bop_id]
    instances = [truth for truth in frame.truths if truth.bop_id == bop_id]
    truths = sorted(instances, key=lambda truth: -truth.visible)[:count]
    table = [
        [pose_errors(result.pose, truth.pose, model, frame.camera.K) for truth in truths]
        for result in results[:count]
    ]
    no_result = [MISSED] * len(truths)
    return table + [no_result] * (count - len(table))


def _summarise(tables: list[_ErrorTable], diameter: float, width: int) -> Summary:
    nearest = _matches(tables, "add", threshold=np.inf)
    add_m = np.array([errors.add for errors in nearest])
    found = [errors for errors in nearest if errors is not MISSED]
    return Summary(
        targets=len(nearest),
        add=_recall(tables, "add", [TOLERANCE * diameter]),
        auc_10cm=area_under_curve(add_m, limit=0.1),
        auc_1cm=area_under_curve(add_m, limit=0.01),
        mssd=_recall(tables, "mssd", _MSSD_THRESHOLDS * diameter),
        mspd=_recall(tables, "mspd_px", _MSPD_THRESHOLDS_PX * width / _USUAL_WIDTH_PX),
        within_5px=_recall(tables, "reprojection_px", [5]),
        rotation_deg=_median([errors.rotation_deg for errors in found]),
        depth_mm=_median([abs(errors.depth) * 1000 for errors in found]),
        reprojection_px=_median([errors.reprojection_px for errors in found]),
    )


def _median(values: list[float]) -> float:
    return float(np.median(values)) if values else np.nan


def _recall(tables: list[_ErrorTable], metric: str, thresholds: Iterable[float]) -> float:
    """The share of targets that are matched, as a mean over the thresholds."""
    is_matched = []
    for threshold in thresholds:
        is_matched += [errors is not MISSED for errors in _matches(tables, metric, threshold)]
    return float(np.mean(is_matched))


def _matches(tables: list[_ErrorTable], metric: str, threshold: float) -> list[Errors]:
    """Each target's errors, or MISSED. `metric` names the field of Errors to match by."""
    return [errors for table in tables for errors in _frame_matches(table, metric, threshold)]


def _frame_matches(table: _ErrorTable, metric: str, threshold: float) -> list[Errors]:
    """Each result in turn takes the nearest instance that is left, if it is near enough."""
    left = list(range(len(table[0])))
    matches = []
    for row in table:
        sizes = {column: getattr(row[column], metric) for column in left}
        nearest = min(sizes, key=sizes.__getitem__, default=None)
        if nearest is not None and sizes[nearest] < threshold:
            matches.append(row[nearest])
            left.remove(nearest)
        else:
            matches.append(MISSED)
    return matches
