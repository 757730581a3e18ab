"""What is settled of new objects before training: colours, symmetries, and that they differ."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

from fs6d_edge.core.errors import InputError
from fs6d_edge.core.manifest import MOST_OBJECTS
from fs6d_edge.core.names import printable_name
from fs6d_edge.core.parts import Part
from fs6d_edge.meshes.surface import Surface
from fs6d_edge.meshes.twins import are_twins
from fs6d_edge.synthesis.subject import Subject
from fs6d_edge.training.preparing.colours import with_colour
from fs6d_edge.training.preparing.symmetries import with_symmetry


def _demand_answer(question: str) -> None:
    raise InputError(question)


def prepare_subjects(
    new: list[Subject],
    symmetries: Sequence[str] = (),
    colours: Sequence[str] = (),
    old: Sequence[Subject] = (),
    ask: Callable[[str], None] = _demand_answer,
) -> list[Subject]:
    """`new`, with their colours and symmetries. Raises if they cannot share a bundle with `old`.

    A symmetry is as in `symmetries` ([NAME=]SPEC), or else BOP's, or else found. `colours`
    ([NAME=]COLOUR) replace the meshes' own. `ask` is given each choice that the user has yet to
    make, and by default raises it as an InputError.
    """
    everything = [*old, *_coloured(new, colours)]
    parts = [subject.part for subject in everything]
    _refuse_too_many(parts)
    _refuse_repeated_names(parts)
    specs = _by_name("--symmetry", symmetries, [subject.part.name for subject in new])

    @cache
    def surface_of(index: int) -> Surface:
        return Surface(everything[index].mesh)

    newcomers = range(len(old), len(everything))
    for index in newcomers:
        _refuse_earlier_twin(index, parts, surface_of)
    prepared = []
    for index in newcomers:
        subject = everything[index]
        spec = specs.get(subject.part.name)
        keeps_its_datasets = spec is None and subject.part.bop_id is not None
        if not keeps_its_datasets:
            subject = with_symmetry(subject, surface_of(index), spec, ask)
        prepared.append(subject)
    return prepared


def _coloured(subjects: list[Subject], colours: Sequence[str]) -> list[Subject]:
    names = [subject.part.name for subject in subjects]
    is_for_all = len(colours) == 1 and "=" not in colours[0]
    if is_for_all:
        colours = [f"{name}={colours[0]}" for name in names]
    stated = _by_name("--colour", colours, names)
    return [
        with_colour(subject, stated[name]) if name in stated else subject
        for name, subject in zip(names, subjects, strict=True)
    ]


def _by_name(option: str, entries: Sequence[str], names: list[str]) -> dict[str, str]:
    """Each object's value, from NAME=VALUE entries. A lone object need not be named."""
    values = {}
    for entry in entries:
        name, _, value = entry.rpartition("=")
        name = names[0] if not name and len(names) == 1 else printable_name(name)
        if name not in names or name in values:
            raise InputError(
                f"{option} {entry} must name one object, once. "
                f"Write NAME={value}, with NAME among {', '.join(names)}."
            )
        values[name] = value
    return values


def _refuse_too_many(parts: list[Part]) -> None:
    if len(parts) > MOST_OBJECTS:
        raise InputError(
            f"A bundle holds up to {MOST_OBJECTS} objects, not {len(parts)}. Make several."
        )


def _refuse_repeated_names(parts: list[Part]) -> None:
    [(name, count)] = Counter(part.name for part in parts).most_common(1)
    if count > 1:
        raise InputError(
            f"Two meshes are called {name}, and objects are named after their files. Rename one."
        )


def _refuse_earlier_twin(
    index: int, parts: list[Part], surface_of: Callable[[int], Surface]
) -> None:
    part = parts[index]
    for earlier_index, earlier in enumerate(parts[:index]):
        both_coloured = earlier.coloured and part.coloured
        if are_twins(surface_of(earlier_index), surface_of(index), both_coloured):
            raise InputError(
                f"{earlier.name} ({earlier.describe_size()}) and {part.name} "
                f"({part.describe_size()}) look the same but for size, and one camera cannot "
                "tell a small part from a distant one. Put them in separate bundles."
            )
