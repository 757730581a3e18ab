"""The self-test as one HTML page, with pictures of the worst cases."""

import base64
from html import escape
from typing import Any

import cv2
import numpy as np

from fs6d_edge.core.camera import Camera
from fs6d_edge.core.images import encode_image
from fs6d_edge.core.parts import Part
from fs6d_edge.evaluation.self_test import CAPTION, COLUMNS, Outcome, outcomes
from fs6d_edge.evaluation.trials import Trial
from fs6d_edge.runtime.confidence import Judge
from fs6d_edge.runtime.outputs.overlay import draw_outline

_SIDE, _CASES = 200, 12
_STYLE = (
    "body{font:15px system-ui;max-width:56em;margin:2em auto}table{border-collapse:collapse}"
    "td,th{padding:.2em .8em;text-align:right;border-bottom:1px solid #ddd}"
    "figure{display:inline-block;vertical-align:top;width:200px;margin:.3em;font-size:13px}"
)


def render_page(
    summary: dict[str, Any], trials: list[Trial], parts: list[Part], judge: Judge
) -> str:
    unlearnt = ", ".join(summary["unlearnt"])
    rows = "".join(_row("td", row) for row in summary["rows"])
    everything = outcomes(trials)
    worst = sorted((o for o in everything if o.best), key=lambda o: -o.errors.add)[:_CASES]
    missed = sorted((o for o in everything if not o.best), key=lambda o: -o.instance.visible)[
        :_CASES
    ]
    worst_html, missed_html = (
        "".join(_figure(o, parts[o.instance.index], judge) for o in group)
        for group in (worst, missed)
    )
    return f"""<!doctype html><meta charset="utf-8"><title>Self-test</title><style>{_STYLE}</style>
<h1>{escape(f"Failed to learn: {unlearnt}") if unlearnt else "Self-test passed"}</h1>
<p>{escape(CAPTION)}</p><table>{_row("th", COLUMNS)}{rows}</table>
<p>Right means ADD(-S) under 0.1 diameter. Errors are medians. {escape(summary["confidence"])}</p>
<h2>Worst poses</h2><p>The line is the estimated outline.</p>{worst_html or "<p>None.</p>"}
<h2>Not detected</h2>{missed_html or "<p>None.</p>"}
"""


def _row(tag: str, cells: list[str] | tuple[str, ...]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _figure(outcome: Outcome, part: Part, judge: Judge) -> str:
    box = outcome.instance.box
    scale = _SIDE / 1.6 / (box[2:] - box[:2]).max()
    shift = _SIDE / 2 - scale * (box[:2] + box[2:]) / 2
    picture = cv2.warpAffine(
        outcome.scene.image, np.column_stack([np.eye(2) * scale, shift]), (_SIDE, _SIDE)
    )
    text = f"{part.name}, {np.linalg.norm(outcome.instance.t) * part.diameter_m:.2f} m"
    if outcome.best:
        estimate, errors = outcome.best.estimate, outcome.errors
        draw_outline(
            picture, Camera.from_matrix(outcome.scene.K).project(estimate.outline) * scale + shift
        )
        text += (
            f": off by {errors.add * part.diameter_m * 1000:.0f} mm and "
            f"{errors.rotation_deg:.0f}°, "
            f"confidence {judge.rate(estimate).confidence:.2f}"
        )
    data = base64.b64encode(encode_image(picture, ".jpg")).decode()
    image = f'<img alt="" src="data:image/jpeg;base64,{data}">'
    return f"<figure>{image}<figcaption>{escape(text)}</figcaption></figure>"
