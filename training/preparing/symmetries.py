"""A part's symmetry: as the user states it, or as it is found."""

import math
import re
import shlex
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.parts import Part
from fs6d_edge.core.symmetry import Axis, Symmetry
from fs6d_edge.meshes.small_features import Feature, breaking_feature
from fs6d_edge.meshes.surface import Surface
from fs6d_edge.meshes.symmetry_search import MOST_FOLDS, find_symmetry, group_generated_by
from fs6d_edge.synthesis.subject import Subject

_SPELLING = "Give --symmetry none, or axes and folds such as z:6 or z:inf,x:2."
_AS_FOUND = "found"
_TERM = re.compile(r"(?P<axis>[xyz]):(?P<folds>inf|\d+)")
# Two directions with a cosine over this lie along one line.
_PARALLEL = 0.999


def with_symmetry(
    subject: Subject, surface: Surface, spec: str | None, ask: Callable[[str], None]
) -> Subject:
    """`spec` is as for --symmetry. Without one, `ask` is told if what is found is in doubt."""
    part = subject.part
    try:
        if spec is None or spec.lower() == _AS_FOUND:
            symmetry = find_symmetry(surface, part.coloured)
        else:
            symmetry = _parse(spec, surface)
    except InputError as error:
        raise InputError(f"{part.name} has no usable symmetry: {error}. {_SPELLING}") from error
    part = replace(part, symmetry=symmetry.in_frame(part.diameter_m, part.centre_m))
    if spec is None:
        feature = breaking_feature(subject.mesh, surface, symmetry)
        if feature:
            ask(_question(part, feature))
    return replace(subject, part=part)


def _question(part: Part, feature: Feature) -> str:
    def in_mm(point: Array) -> str:
        x, y, z = (point * part.diameter_m + part.centre_m) * 1000
        return f"({x:.1f}, {y:.1f}, {z:.1f})"

    option = f"--symmetry {shlex.quote(part.name)}="
    return (
        f"{part.name} is symmetric ({part.symmetry.describe()}) but for a small feature, such as "
        f"a keyway or hole: its surface differs by {feature.gap * part.diameter_m * 1000:.2g} mm "
        f"between {in_mm(feature.point)} and {in_mm(feature.image)} mm. Give {option}{_AS_FOUND} "
        f"if it may point any way, or {option}none to train on it, though it may be too small "
        "to see."
    )


def _parse(spec: str, surface: Surface) -> Symmetry:
    """Axes run along the mesh's own, through the centre of its surface."""
    turns = []
    spins = []
    for term in spec.lower().replace(" ", "").split(","):
        if term == "none":
            continue
        direction, folds = _parse_term(term)
        axis = Axis(direction, surface.centre)
        if folds == math.inf:
            spins.append(axis)
        else:
            turns.append(axis.turn(2 * math.pi / folds))
    spin = spins[0] if spins else None
    if len(spins) > 1 or (spin and not all(_keeps(spin, turn) for turn in turns)):
        raise InputError("its turns combine into endlessly many")
    return Symmetry(group_generated_by(turns), spin)


def _parse_term(term: str) -> tuple[Array, float]:
    """The direction and the folds of a term such as z:6 or z:inf."""
    match = _TERM.fullmatch(term)
    if not match or not (match["folds"] == "inf" or 2 <= int(match["folds"]) <= MOST_FOLDS):
        raise InputError(f"{term!r} is not an axis and 2 to {MOST_FOLDS} folds")
    return np.eye(3)["xyz".index(match["axis"])], float(match["folds"])


def _keeps(axis: Axis, turn: Array) -> bool:
    """Whether a 4x4 turn lays the axis along itself, either way round."""
    return abs(axis.direction @ turn[:3, :3] @ axis.direction) > _PARALLEL
