"""Dataclasses of arrays, each annotated with its type and shape, to and from safetensors."""

from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

import msgspec
import numpy as np
import safetensors.numpy

from fs6d_edge.core.arrays import Array

Group = TypeVar("Group")


@dataclass(frozen=True)
class Stored:
    """An array's annotation. Axes of one name must be of one size."""

    dtype: str
    axes: tuple[int | str, ...]  # a size, or a name
    prefix: str = ""  # before the field's name, in the file


def as_tensors(group: Any) -> dict[str, Array]:
    """A group's arrays, by the names that they are stored under."""
    layout = _layout(type(group))
    return {stored.prefix + field: getattr(group, field) for field, stored in layout.items()}


def write_group(group: Any) -> bytes:
    """The contents of a safetensors file."""
    tensors = {name: np.ascontiguousarray(array) for name, array in as_tensors(group).items()}
    return safetensors.numpy.save(tensors)


def read_group(kind: type[Group], data: bytes, objects: int) -> Group:
    """Raises if an array is missing or of another type or shape, in a bundle of so many objects."""
    layout = _layout(kind)
    field_of = {stored.prefix + field: field for field, stored in layout.items()}
    tensors = safetensors.numpy.load(data)
    arrays = {field_of.get(name, name): array for name, array in tensors.items()}
    sizes = {"objects": objects}
    for field in layout.keys() & arrays.keys():
        _check(field, arrays[field], layout[field], sizes)
    return msgspec.convert(arrays, kind)


def _layout(kind: type) -> dict[str, Stored]:
    """How each of a group's fields is stored."""
    hints = get_type_hints(kind, include_extras=True)
    return {
        name: hint.__metadata__[0] for name, hint in hints.items() if hasattr(hint, "__metadata__")
    }


def _check(name: str, array: Array, stored: Stored, sizes: dict[str, int]) -> None:
    """The first array with a named axis sets its size in `sizes`."""
    for axis, size in zip(stored.axes, array.shape, strict=False):
        if isinstance(axis, str):
            sizes.setdefault(axis, size)
    expected = tuple(sizes.get(axis) if isinstance(axis, str) else axis for axis in stored.axes)
    if array.dtype != stored.dtype or array.shape != expected:
        raise ValueError(
            f"{name} is {array.dtype} of shape {array.shape}, not {stored.dtype} of {stored.axes}"
        )
