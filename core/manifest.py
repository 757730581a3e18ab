"""A bundle's manifest.json: its schema, and reading one of any released format."""

from dataclasses import dataclass
from typing import Annotated, Any, get_args

import msgspec
import numpy as np
from msgspec import Meta

from fs6d_edge.core.graphs import GRAPHS, Int8Form
from fs6d_edge.core.migration import from_format_1
from fs6d_edge.core.names import printable_name
from fs6d_edge.core.notes import Notes, Positive
from fs6d_edge.core.parts import Part
from fs6d_edge.core.symmetry import Symmetry

FORMAT = 2
FIRST_READER = "0.2.0"  # the oldest version of fs6d-edge that reads this format
MOST_OBJECTS = 200

Vector = tuple[float, float, float]
MemberName = Annotated[str, Meta(pattern=r"\A(\w+/)?\w+\.(onnx|safetensors)\Z")]


@dataclass(frozen=True)
class Version:
    """What the manifest of every format, past or future, says of itself."""

    format: Annotated[int, Meta(ge=1)]
    needs: Annotated[str, Meta(max_length=20)] = "the next version"


@dataclass(frozen=True)
class ObjectEntry:
    """A `Part` as it is stored."""

    name: str
    diameter_m: Positive
    centre_m: Vector
    extent_m: Vector
    coloured: bool
    bop_id: int | None
    symmetry: dict[str, Any]  # as in BOP's models_info.json

    @classmethod
    def from_part(cls, part: Part) -> "ObjectEntry":
        """The entry that stores `part`."""
        return cls(
            name=part.name,
            diameter_m=float(part.diameter_m),
            centre_m=tuple(part.centre_m.tolist()),
            extent_m=tuple(part.extent_m.tolist()),
            coloured=bool(part.coloured),
            bop_id=part.bop_id,
            symmetry=part.symmetry.as_bop(),
        )

    def as_part(self) -> Part:
        """The part that it stores. Format 1 may hold any file's name, so it is made printable."""
        return Part(
            name=printable_name(self.name),
            diameter_m=self.diameter_m,
            centre_m=np.array(self.centre_m),
            extent_m=np.array(self.extent_m),
            coloured=self.coloured,
            bop_id=self.bop_id,
            symmetry=Symmetry.from_bop(self.symmetry),
        )


@dataclass(frozen=True)
class Manifest:
    """The index of a finished bundle."""

    objects: Annotated[list[ObjectEntry], Meta(min_length=1, max_length=MOST_OBJECTS)]
    members: dict[MemberName, str]  # each one's SHA-256
    notes: Notes
    format: int = FORMAT
    needs: str = FIRST_READER

    def __post_init__(self) -> None:
        notes = self.notes
        if not len(self.objects) == len(notes.staging) == len(notes.sigma_gains):
            raise ValueError("its notes are for another number of objects")
        if notes.activation_ranges.keys() != GRAPHS.keys():
            raise ValueError("it lacks a graph's activation ranges")
        if notes.int8_check.keys() != set(get_args(Int8Form)):
            raise ValueError("it lacks its INT8 check")


def read_version(text: bytes) -> Version:
    """Raises msgspec's errors if `text` is not a manifest."""
    return msgspec.json.decode(text, type=Version)


def read_manifest(text: bytes) -> Manifest:
    """In the current format. Raises msgspec's errors, which name the faulty key."""
    stored = msgspec.json.decode(text)
    if read_version(text).format == 1:
        stored = from_format_1(stored)
    return msgspec.convert(stored, Manifest)
