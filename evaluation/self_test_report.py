"""A self-test for people to read: as a table, and as one HTML page with its worst cases."""

import base64
from collections.abc import Sequence
from html import escape

from fs6d_edge.core.images import encode_image
from fs6d_edge.core.notes import Band, SelfTestRecord
from fs6d_edge.evaluation.failures import PICTURE_SIDE, Case
from fs6d_edge.evaluation.self_test import CLEAR, SelfTest
from fs6d_edge.evaluation.trials import LEAST_IN_VIEW

CAPTION = (
    "Self-test: what `run` reports, measured on renders. Photographs will differ: measure them "
    "with `fs6d-edge eval`."
)
COLUMNS = (
    "object",
    "distance, m",
    "hidden",
    "instances",
    "right, %",
    "sideways, mm",
    "depth, mm",
    "angle, °",
)
_STYLE = f"""
body {{ font: 15px system-ui; max-width: 56em; margin: 2em auto }}
table {{ border-collapse: collapse }}
td, th {{ padding: .2em .8em; text-align: right; border-bottom: 1px solid #ddd }}
figure {{ display: inline-block; vertical-align: top; width: {PICTURE_SIDE}px; margin: .3em }}
figcaption {{ font-size: 13px }}
"""


def table_rows(record: SelfTestRecord) -> list[list[str]]:
    """The cells under COLUMNS."""
    return [_cells(band) for band in record.bands]


def confidence_line(record: SelfTestRecord) -> str:
    """A sentence on how far the reported poses can be trusted."""
    share = record.reported_right / max(record.reported, 1)
    return f"Of the {record.reported} poses reported, {share:.0%} are right."


def render_page(test: SelfTest) -> str:
    """One file, with its pictures inside."""
    unlearnt = ", ".join(test.unlearnt)
    title = f"Failed to learn: {unlearnt}" if unlearnt else "Self-test passed"
    rows = "".join(_row("td", cells) for cells in table_rows(test.record))
    return f"""<!doctype html>
<meta charset="utf-8">
<title>Self-test</title>
<style>{_STYLE}</style>
<h1>{escape(title)}</h1>
<p>{escape(CAPTION)}</p>
<table>{_row("th", COLUMNS)}{rows}</table>
<p>Right means ADD(-S) under 0.1 diameter. Errors are medians. {confidence_line(test.record)}</p>
<h2>Confident and wrong</h2>
<p>The most confident come first. The line is the reported outline.</p>
{_figures(test.failures.wrong)}
<h2>Not reported</h2>
{_figures(test.failures.missed)}
"""


def _cells(band: Band) -> list[str]:
    hidden = f"under {1 - CLEAR:.0%}"
    if band.hidden:
        hidden = f"{(1 - CLEAR) * 100:.0f}-{1 - LEAST_IN_VIEW:.0%}"
    errors = ["-", "-", "-"]
    medians = band.medians
    if medians:
        values = (medians.sideways_m * 1000, medians.depth_m * 1000, medians.angle_deg)
        errors = [f"{value:.1f}" for value in values]
    distances = f"{band.near_m:.2f}-{band.far_m:.2f}"
    right = f"{100 * band.right / band.instances:.0f}"
    return [band.object, distances, hidden, str(band.instances), right, *errors]


def _row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _figures(cases: list[Case]) -> str:
    return "".join(_figure(case) for case in cases) or "<p>None.</p>"


def _figure(case: Case) -> str:
    data = base64.b64encode(encode_image(case.picture, ".jpg")).decode()
    image = f'<img alt="" src="data:image/jpeg;base64,{data}">'
    return f"<figure>{image}<figcaption>{escape(case.caption)}</figcaption></figure>"
