"""The bundle: one file with all that running and further training need. See docs/bundles.md."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from msgspec import MsgspecError
from safetensors import SafetensorError

from fs6d_edge.core.array_groups import read_group, write_group
from fs6d_edge.core.bundle_archive import read_archive, write_archive
from fs6d_edge.core.detection_frame import DetectorScale
from fs6d_edge.core.errors import BundleError, brief
from fs6d_edge.core.graphs import GRAPHS, Bounds, bounding_sizes
from fs6d_edge.core.notes import Notes
from fs6d_edge.core.parts import Mesh, Part
from fs6d_edge.core.tables import TABLES, Codebook, OutlineTable, Portraits, Reference, Table

SomeTable = TypeVar("SomeTable", bound=Table)

# What the libraries raise, or the code that follows them, when a file is not as it should be.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    MsgspecError,
    SafetensorError,
    EOFError,
    LookupError,
    ValueError,
    TypeError,
    RuntimeError,
    AttributeError,
    ArithmeticError,
)


@dataclass(frozen=True)
class Bundle:
    """Immutable: the `with_` methods return a changed copy."""

    parts: list[Part]
    notes: Notes
    members: dict[str, bytes] = field(default_factory=dict, repr=False)  # the files in its archive
    source: str = "the new bundle"

    @classmethod
    def load(cls, path: str | Path) -> "Bundle":
        """Read a bundle of any released format, and check all that is in it."""
        try:
            with _noticing_damage(path):
                manifest, members = read_archive(path)
                parts = [entry.as_part() for entry in manifest.objects]
        except OSError as error:
            raise BundleError(
                f"Cannot read bundle {path}: {brief(error)}. Check the path."
            ) from error
        bundle = cls(parts, manifest.notes, members, str(path))
        bundle._require_whole()
        return bundle

    def save(self, path: Path) -> None:
        """Write it in the current format, whole or not at all."""
        self._require_whole()
        write_archive(path, self.parts, self.notes, self.members)

    @property
    def is_fine_tuned(self) -> bool:
        """Whether its networks have been trained on photographs."""
        return any(record.real_frames for record in self.notes.training)

    @property
    def detector_scale(self) -> DetectorScale:
        """How frames are reduced for its detector."""
        return DetectorScale(self.notes.detector_focal_px)

    @property
    def bounds(self) -> Bounds:
        """The sizes that its graphs' free axes can take."""
        return bounding_sizes(len(self.parts), self.detector_scale)

    @property
    def codebook(self) -> Codebook:
        """Each object's views, encoded."""
        return self.table(Codebook)

    @property
    def outlines(self) -> OutlineTable:
        """Each object's silhouettes."""
        return self.table(OutlineTable)

    @property
    def portraits(self) -> Portraits:
        """A picture of each object."""
        return self.table(Portraits)

    @property
    def reference(self) -> Reference:
        """What every backend's outputs are checked against."""
        return self.table(Reference)

    def table(self, kind: type[SomeTable]) -> SomeTable:
        """A fresh copy of one group of its arrays."""
        with _noticing_damage(self.source, kind.MEMBER):
            return read_group(kind, self.members[f"{kind.MEMBER}.safetensors"], len(self.parts))

    def mesh(self, index: int) -> Mesh:
        """The mesh of one of its parts."""
        with _noticing_damage(self.source, f"mesh {index}"):
            return read_group(Mesh, self.members[f"meshes/{index}.safetensors"], len(self.parts))

    def graph(self, name: str) -> bytes:
        """An FP16 ONNX model."""
        with _noticing_damage(self.source):
            return self.members[f"graphs/{name}.onnx"]

    def with_table(self, table: Table) -> "Bundle":
        """With `table` in place of any other of its kind."""
        return self._with_members({f"{table.MEMBER}.safetensors": write_group(table)})

    def with_mesh(self, index: int, mesh: Mesh) -> "Bundle":
        """With the mesh of one of its parts."""
        return self._with_members({f"meshes/{index}.safetensors": write_group(mesh)})

    def with_graphs(self, graphs: Mapping[str, bytes]) -> "Bundle":
        """With FP16 ONNX models, by name."""
        return self._with_members({f"graphs/{name}.onnx": model for name, model in graphs.items()})

    def with_notes(self, **changes: Any) -> "Bundle":
        """With some fields of its notes changed."""
        return replace(self, notes=replace(self.notes, **changes))

    def _with_members(self, members: dict[str, bytes]) -> "Bundle":
        return replace(self, members=self.members | members)

    def _require_whole(self) -> None:
        """Reading a member is what checks it."""
        for name in GRAPHS:
            self.graph(name)
        for kind in TABLES:
            self.table(kind)
        for index in range(len(self.parts)):
            self.mesh(index)


@contextmanager
def _noticing_damage(source: str | Path, member: str = "") -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = f"{member}: {brief(error)}" if member else brief(error)
        raise BundleError(
            f"{source} is damaged or not a bundle ({cause}). "
            "Copy it again, or make one with `fs6d-edge onboard`."
        ) from error
