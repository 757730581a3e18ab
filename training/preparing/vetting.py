"""What is settled of new objects before training: colours, symmetries, and that they differ."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.manifest import MOST_OBJECTS
from fs6d_edge.core.names import printable_name
from fs6d_edge.core.parts import Part
from fs6d_edge.core.symmetry import Axis, Symmetry
from fs6d_edge.meshes.small_features import Feature, breaking_feature
from fs6d_edge.meshes.surface import Surface
from fs6d_edge.meshes.symmetry_search import MOST_FOLDS, find_symmetry, generated
from fs6d_edge.meshes.twins import are_twins
from fs6d_edge.synthesis.subject import Subject
from fs6d_edge.training.preparing.colours import with_colour

_SPELLING = "Give --symmetry none, or axes and folds such as z:6 or z:inf,x:2."
_AS_FOUND = "found"


def _demand_answer(question: str) -> None:
    raise InputError(question)


def vet(
    new: list[Subject],
    stated: Sequence[str] = (),
    old: Sequence[Subject] = (),
    colours: Sequence[str] = (),
    ask: Callable[[str], None] = _demand_answer,
) -> list[Subject]:
    """`new`, with symmetries: as `stated` ([NAME=]SPEC), or else BOP's, or else found.

    `colours` ([NAME=]COLOUR) replace the meshes' own. `ask` is given each choice that the user has
    yet to make, and by default raises it as an InputError.
    """
    names = [subject.part.name for subject in new]
    painted = _by_name("--colour", _for_each(colours, names), names)
    new = [with_colour(s, painted[s.part.name]) if s.part.name in painted else s for s in new]
    everything = [*old, *new]
    if len(everything) > MOST_OBJECTS:
        raise InputError(
            f"A bundle holds up to {MOST_OBJECTS} objects, not {len(everything)}. Make several."
        )
    _refuse_repeats(everything)
    specs = _by_name("--symmetry", stated, names)
    surface = cache(lambda index: Surface(everything[index].mesh))
    for j, i in [(n, k) for n in range(len(old), len(everything)) for k in range(n)]:
        a, b = everything[i], everything[j]
        if are_twins(surface(i), surface(j), a.part.coloured and b.part.coloured):
            raise InputError(
                f"{a.part.name} ({a.part.describe_size()}) and {b.part.name} "
                f"({b.part.describe_size()}) look the same but for size, and one camera cannot "
                "tell a small part from a distant one. Put them in separate bundles."
            )
    return [
        subject
        if subject.part.bop_id is not None and subject.part.name not in specs
        else _with_symmetry(subject, surface(index), specs.get(subject.part.name), ask)
        for index, subject in enumerate(new, len(old))
    ]


def _refuse_repeats(subjects: list[Subject]) -> None:
    name, count = Counter(subject.part.name for subject in subjects).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"Two meshes are called {name}, and objects are named after their files. Rename one."
        )


def _for_each(stated: Sequence[str], names: list[str]) -> Sequence[str]:
    """One entry with no name holds for every object."""
    if len(stated) == 1 and "=" not in stated[0]:
        return [f"{name}={stated[0]}" for name in names]
    return stated


def _by_name(option: str, stated: Sequence[str], names: list[str]) -> dict[str, str]:
    specs = {}
    for entry in stated:
        name, _, spec = entry.rpartition("=")
        name = names[0] if not name and len(names) == 1 else printable_name(name)
        if name not in names or name in specs:
            raise InputError(
                f"{option} {entry} must name one object, once. "
                f"Write NAME={spec}, with NAME among {', '.join(names)}."
            )
        specs[name] = spec
    return specs


def _with_symmetry(
    subject: Subject, surface: Surface, spec: str | None, ask: Callable[[str], None]
) -> Subject:
    part = subject.part
    try:
        if spec is None or spec.lower() == _AS_FOUND:
            found = find_symmetry(surface, part.coloured)
        else:
            found = _parse(spec, surface)
    except InputError as error:
        raise InputError(f"{part.name} has no usable symmetry: {error}. {_SPELLING}") from error
    part = replace(part, symmetry=found.in_frame(part.diameter_m, part.centre_m))
    if spec is None and (feature := breaking_feature(subject.mesh, surface, found)):
        ask(_question(part, feature))
    return replace(subject, part=part)


def _question(part: Part, feature: Feature) -> str:
    def in_mm(point: Array) -> str:
        return "({:.1f}, {:.1f}, {:.1f})".format(*(point * part.diameter_m + part.centre_m) * 1000)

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
    turns, spins = [], []
    for term in spec.lower().replace(" ", "").split(","):
        if term == "none":
            continue
        match = re.fullmatch(r"([xyz]):(inf|\d+)", term)
        if not match or not (match[2] == "inf" or 2 <= int(match[2]) <= MOST_FOLDS):
            raise InputError(f"{term!r} is not an axis and 2 to {MOST_FOLDS} folds")
        axis = Axis(np.eye(3)["xyz".index(match[1])], surface.centre)
        if match[2] == "inf":
            spins.append(axis)
        else:
            turns.append(axis.turn(2 * math.pi / int(match[2])))
    kept = (abs(a.direction @ T[:3, :3] @ a.direction) > 0.999 for a in spins for T in turns)
    if len(spins) > 1 or not all(kept):
        raise InputError("its turns combine into endlessly many")
    return Symmetry(generated(turns), spins[0] if spins else None)
