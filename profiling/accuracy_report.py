"""What `fs6d-edge eval` does not show of one-object bundles on real frames: depth error,
confidence, false alarms and other cameras.

python profiling/accuracy_report.py DATASET SPLIT EMPTY_PHOTOGRAPHS BUNDLE... --plot FILE
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from fs6d_edge.cli.common import print_table
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.evaluation.bop import read_split
from fs6d_edge.profiling import reporting
from fs6d_edge.profiling.accuracy_study import AccuracyStudy

# Finer towards the top, where most poses are.
_CONFIDENCE_EDGES = (0.1, 0.5, 0.7, 0.85, 0.95)
# In points. Lines take them in turn, so that two lines' counts do not cover each other.
_COUNT_OFFSETS = ((-16, 4), (6, -11))


class _Bin(NamedTuple):
    confidence: float
    share_right: float
    poses: int


def main(
    dataset: Path, split: str, empty: Path, bundles: list[Path], plot: Path | None = None
) -> None:
    """EMPTY is a folder of photographs without the objects. Each bundle gets a column."""
    images = read_split(dataset, split)
    studies = {path.stem: AccuracyStudy(Bundle.load(path), dataset, images) for path in bundles}
    columns = [
        study.accuracy() | study.reported_poses() | study.false_alarms(empty)
        for study in studies.values()
    ]
    rows = []
    for title in columns[0]:
        rows.append([title, *(column[title] for column in columns)])
    print_table(["", *studies], rows)
    if plot:
        _plot_confidence(studies, plot)


def _plot_confidence(studies: dict[str, AccuracyStudy], path: Path) -> None:
    figure = Figure(figsize=(5, 4.4), layout="constrained")
    axes = figure.add_subplot(xlabel="confidence", ylabel="share with ADD under 0.1 diameter")
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
    for place, (name, study) in enumerate(studies.items()):
        bins = _by_confidence(study)
        confidences = [one.confidence for one in bins]
        shares_right = [one.share_right for one in bins]
        (line,) = axes.plot(confidences, shares_right, marker="o", label=name)
        for one in bins:
            axes.annotate(
                str(one.poses),
                xy=(one.confidence, one.share_right),
                xytext=_COUNT_OFFSETS[place % len(_COUNT_OFFSETS)],
                textcoords="offset points",
                color=line.get_color(),
                size=8,
            )
    axes.legend(title="number of poses at each point", loc="lower right")
    figure.savefig(path, dpi=110)


def _by_confidence(study: AccuracyStudy) -> list[_Bin]:
    """The bins that hold any pose, the least confident first."""
    scored = [one for sighting in study.sightings for one in sighting.poses]
    confidences = np.array([one.pose.confidence for one in scored])
    right = np.array([one.is_right for one in scored])
    numbers = np.digitize(confidences, _CONFIDENCE_EDGES)
    bins = []
    for number in np.unique(numbers):
        inside = numbers == number
        bins.append(_Bin(confidences[inside].mean(), right[inside].mean(), int(inside.sum())))
    return bins


if __name__ == "__main__":
    reporting.launch(main)
