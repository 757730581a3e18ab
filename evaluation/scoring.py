"""Results matched to a dataset's labels, and summarised for each object."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bop_files import reading
from fs6d_edge.core.images import read_image
from fs6d_edge.core.symmetry import Symmetry
from fs6d_edge.evaluation.bop import DatasetImage
from fs6d_edge.evaluation.metrics import (
    MISSED,
    TOLERANCE,
    Errors,
    Model,
    area_under_curve,
    pose_errors,
)
from fs6d_edge.evaluation.results import Result
from fs6d_edge.meshes.bop_models import model_path, models_folder, read_models_info
from fs6d_edge.meshes.mesh_files import read_surfaces

_STEPS = np.arange(1, 11)
# BOP's scorer moves no point by more than 1% of the diameter in one step of a continuous symmetry.
_SYMMETRY_STEPS = 315


@dataclass(frozen=True)
class Summary:
    """Shares of the targets from 0 to 1; medians over the targets that got a pose."""

    targets: int
    add: float
    auc_10cm: float
    auc_1cm: float
    mssd: float
    mspd: float
    within_5px: float
    rotation_deg: float
    depth_mm: float
    reprojection_px: float


def read_model(dataset: Path, bop_id: int) -> Model:
    folder = models_folder(dataset)
    points = np.concatenate(
        [s.vertices for s in read_surfaces(model_path(folder, bop_id), materials=False)]
    )
    with reading(folder / "models_info.json"):
        entry = read_models_info(folder)[bop_id]
        diameter_m = entry["diameter"] / 1000
    return Model(points / 1000, diameter_m, Symmetry.from_bop(entry).as_table(_SYMMETRY_STEPS))


def score(
    dataset: Path, frames: list[DatasetImage], results: list[Result], bop_ids: list[int]
) -> dict[int, Summary]:
    """Each target is matched with the best-scored results for it, as many as it has instances."""
    found = defaultdict(list)
    for result in sorted(results, key=lambda r: -r.score):
        found[result.scene, result.image, result.bop_id].append(result)
    width, summaries = read_image(frames[0].path).shape[1], {}
    for bop_id in bop_ids:
        model, tables = read_model(dataset, bop_id), []
        for frame in frames:
            if count := frame.targets.get(bop_id):
                truths = sorted(
                    (t for t in frame.truths if t.bop_id == bop_id), key=lambda t: -t.visible
                )[:count]
                best = found[frame.scene, frame.image, bop_id][:count]
                rows = [
                    [pose_errors(r.pose, t.pose, model, frame.camera.K) for t in truths]
                    for r in best
                ]
                tables.append(rows + [[MISSED] * len(truths)] * (count - len(best)))
        if tables:
            summaries[bop_id] = _summarise(tables, model.diameter, width)
    return summaries


def overall(summaries: list[Summary]) -> Summary:
    """By convention, MSSD and MSPD recall are over all targets, and the rest are over objects."""
    columns = {name: np.array([vars(s)[name] for s in summaries]) for name in vars(summaries[0])}
    targets = columns.pop("targets")
    means = {
        n: float(np.average(c, weights=targets if n in ("mssd", "mspd") else None))
        for n, c in columns.items()
    }
    return Summary(int(targets.sum()), **means)


def _summarise(tables: list[list[list[Errors]]], diameter: float, width: int) -> Summary:
    """`tables` holds each frame's errors, by result and by true instance."""

    def matched(metric: str, threshold: float = np.inf) -> list[Errors]:
        return [errors for table in tables for errors in _match(table, metric, threshold)]

    def recall(metric: str, thresholds: Array | list[float]) -> float:
        return float(np.mean([[e is not MISSED for e in matched(metric, t)] for t in thresholds]))

    nearest = matched("add")
    add = np.array([errors.add for errors in nearest])
    rest = [
        [e.rotation_deg, abs(e.depth) * 1000, e.reprojection_px] for e in nearest if e is not MISSED
    ]
    return Summary(
        len(nearest),
        recall("add", [TOLERANCE * diameter]),
        area_under_curve(add, 0.1),
        area_under_curve(add, 0.01),
        recall("mssd", _STEPS * 0.05 * diameter),
        recall("mspd_px", _STEPS * 5 * width / 640),
        recall("reprojection_px", [5]),
        *np.median(rest or [[np.nan] * 3], axis=0).tolist(),
    )


def _match(table: list[list[Errors]], metric: str, threshold: float) -> list[Errors]:
    """Each result in turn takes the nearest instance that is left, if it is near enough."""
    left, matches = set(range(len(table[0]))), []
    for row in table:
        error, index = min(((getattr(row[i], metric), i) for i in left), default=(np.inf, -1))
        matches.append(row[index] if error < threshold else MISSED)
        if error < threshold:
            left.remove(index)
    return matches
