"""The bundle: one zip file with all that running and further training need. See docs/bundles.md."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import BundleError, brief
from fs6d_edge.core.files import atomic
from fs6d_edge.core.parts import Mesh, Part
from fs6d_edge.core.symmetry import Symmetry

FORMAT = 1
_MANIFEST = "manifest.json"
_PART_ARRAYS = ("centre_m", "extent_m")
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    SafetensorError,
    EOFError,
    LookupError,
    ValueError,
    TypeError,
    RuntimeError,
)


@dataclass(frozen=True)
class Bundle:
    """Immutable: the `with_` methods return a changed copy."""

    parts: list[Part]
    # What the bundle says of itself: its training, activation ranges, self-test.
    notes: dict[str, Any] = field(default_factory=dict)
    members: dict[str, bytes] = field(default_factory=dict, repr=False)
    source: str = "the new bundle"

    @classmethod
    def load(cls, path: str | Path) -> "Bundle":
        try:
            with zipfile.ZipFile(path) as archive:
                manifest = json.loads(archive.read(_MANIFEST))
                if manifest["format"] > FORMAT:
                    raise BundleError(
                        f"Bundle {path} has format {manifest['format']} and this version reads up "
                        f"to {FORMAT}. Upgrade fs6d-edge."
                    )
                members = {name: archive.read(name) for name in manifest["members"]}
            parts = [_read_part(entry) for entry in manifest["objects"]]
            return cls(parts, manifest["notes"], members, str(path))
        except OSError as error:
            raise BundleError(
                f"Cannot read bundle {path}: {brief(error)}. Check the path."
            ) from error
        except _DAMAGE as error:
            raise _damaged(path, error) from error

    def save(self, path: Path) -> None:
        manifest = {
            "format": FORMAT,
            "objects": [
                {key: getattr(part, key) for key in Part.__dataclass_fields__}
                | {key: getattr(part, key).tolist() for key in _PART_ARRAYS}
                | {"symmetry": part.symmetry.as_bop()}
                for part in self.parts
            ],
            "members": sorted(self.members),
            "notes": self.notes,
        }
        with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            for name, data in {_MANIFEST: json.dumps(manifest).encode(), **self.members}.items():
                # Weights hardly shrink, and inflating them would slow every start.
                packed = name == _MANIFEST or name.startswith(("mesh", "reference"))
                method = zipfile.ZIP_DEFLATED if packed else zipfile.ZIP_STORED
                archive.writestr(zipfile.ZipInfo(name), data, method)

    def graph(self, name: str) -> bytes:
        """An FP16 ONNX model."""
        try:
            return self.members[f"graphs/{name}.onnx"]
        except KeyError as error:
            raise _damaged(self.source, error) from error

    def arrays(self, name: str) -> dict[str, Array]:
        try:
            return safetensors.numpy.load(self.members[f"{name}.safetensors"])
        except _DAMAGE as error:
            raise _damaged(self.source, error) from error

    def mesh(self, index: int) -> Mesh:
        return Mesh(**self.arrays(f"meshes/{index}"))

    def with_graphs(self, graphs: Mapping[str, bytes]) -> "Bundle":
        return replace(
            self, members=self.members | {f"graphs/{n}.onnx": g for n, g in graphs.items()}
        )

    def with_arrays(self, name: str, arrays: Mapping[str, Array]) -> "Bundle":
        data = safetensors.numpy.save({key: np.ascontiguousarray(a) for key, a in arrays.items()})
        return replace(self, members=self.members | {f"{name}.safetensors": data})

    def with_notes(self, **notes: Any) -> "Bundle":
        return replace(self, notes=self.notes | notes)


def _read_part(entry: dict[str, Any]) -> Part:
    arrays: dict[str, Any] = {key: np.array(entry[key], float) for key in _PART_ARRAYS}
    arrays["symmetry"] = Symmetry.from_bop(entry["symmetry"])
    return Part(**entry | arrays)


def _damaged(path: str | Path, error: Exception) -> BundleError:
    return BundleError(
        f"{path} is damaged or not a bundle ({brief(error)}). "
        "Copy it again, or make one with `fs6d-edge onboard`."
    )
