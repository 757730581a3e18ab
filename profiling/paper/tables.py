"""The experiments' results, as Markdown and as plots."""

import math
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fs6d_edge.core.files import atomic
from fs6d_edge.profiling.paper.study import Measures

Table = dict[str, Measures]  # by the point of the experiment

_PLOTS_A_ROW = 3
_WIDTH_INCHES = 13
_ROW_HEIGHT_INCHES = 3.6
# Percentages span at least this range, so that a frame or two does not look like a trend.
_BOTTOM_PERCENT = 80
_TOP_PERCENT = 101
# Labels of more characters than this are slanted, to keep them apart.
_LONGEST_LEVEL_LABEL = 12


def as_markdown(title: str, table: Table) -> str:
    """A column for each point, and a row for each measure."""
    heading = [title, *table]
    lines = [heading, ["---"] * len(heading)]
    for measure in _measures_in(table):
        values = [measures[measure] for measures in table.values()]
        cells = ["" if value is None else f"{value:.1f}" for value in values]
        lines.append([measure, *cells])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def save_plots(tables: dict[str, Table], path: Path) -> None:
    """One picture, with a plot for each table under its title."""
    rows = math.ceil(len(tables) / _PLOTS_A_ROW)
    figure = Figure(figsize=(_WIDTH_INCHES, _ROW_HEIGHT_INCHES * rows), layout="constrained")
    for place, (title, table) in enumerate(tables.items(), 1):
        _plot(figure.add_subplot(rows, _PLOTS_A_ROW, place, title=title), table)
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=80)


def _plot(axes: Axes, table: Table) -> None:
    """A table's percentages, or else its megabytes."""
    points = list(table)
    percentages = [measure for measure in _measures_in(table) if measure.endswith("%")]
    for measure in percentages or _measures_in(table):
        values = [measures[measure] for measures in table.values()]
        heights = [math.nan if value is None else value for value in values]
        style = "x--" if measure.startswith("paper") else "o-"
        axes.plot(points, heights, style, label=measure)  # type: ignore[arg-type]
    if percentages:
        bottom, _ = axes.get_ylim()
        axes.set_ylim(min(bottom, _BOTTOM_PERCENT), _TOP_PERCENT)
    else:
        axes.set_yscale("log")
    if max(map(len, points)) > _LONGEST_LEVEL_LABEL:
        axes.set_xticks(range(len(points)), points, rotation=25, size=7, ha="right")
    axes.legend(fontsize=7)


def _measures_in(table: Table) -> list[str]:
    """Every point has the same ones."""
    return list(next(iter(table.values())))
