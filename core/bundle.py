"""The bundle: one zip file with all that running and further training need. See docs/bundles.md."""

import hashlib
import json
import re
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
from fs6d_edge.core.detection_frame import DetectorScale
from fs6d_edge.core.errors import BundleError, brief
from fs6d_edge.core.files import atomic
from fs6d_edge.core.graphs import Bounds, bounding_sizes
from fs6d_edge.core.names import printable_name
from fs6d_edge.core.parts import Mesh, Part
from fs6d_edge.core.symmetry import Symmetry

FORMAT = 2
FIRST_READER = "0.2.0"  # the oldest version of fs6d-edge that reads this format
MOST_OBJECTS, MOST_BYTES = 200, 2 << 30
_MOST_MANIFEST_BYTES = 32 << 20
_MEMBER_NAME = re.compile(r"(\w+/)?\w+\.(onnx|safetensors)")
_DETECTOR_FOCALS_PX = (100, 2000)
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
    AttributeError,
    ArithmeticError,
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
                manifest = _read_manifest(archive, path)
                members = {name: _read_member(archive, name) for name in manifest["members"]}
            for name, data in members.items():
                if hashlib.sha256(data).hexdigest() != manifest["members"][name]:
                    raise ValueError(f"the checksum of {name} is wrong")
            parts = [_read_part(entry) for entry in manifest["objects"]]
            return cls(parts, _Notes(path, _read_notes(manifest)), members, str(path))
        except OSError as error:
            raise BundleError(
                f"Cannot read bundle {path}: {brief(error)}. Check the path."
            ) from error
        except _DAMAGE as error:
            raise _damaged(path, error) from error

    def save(self, path: Path) -> None:
        manifest = {
            "format": FORMAT,
            "needs": FIRST_READER,
            "objects": [
                {key: getattr(part, key) for key in Part.__dataclass_fields__}
                | {key: getattr(part, key).tolist() for key in _PART_ARRAYS}
                | {"symmetry": part.symmetry.as_bop()}
                for part in self.parts
            ],
            "members": {n: hashlib.sha256(data).hexdigest() for n, data in self.members.items()},
            "notes": self.notes,
        }
        with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            for name, data in {_MANIFEST: json.dumps(manifest).encode(), **self.members}.items():
                # Weights hardly shrink, and inflating them would slow every start.
                packed = name == _MANIFEST or name.startswith(("mesh", "reference"))
                method = zipfile.ZIP_DEFLATED if packed else zipfile.ZIP_STORED
                archive.writestr(zipfile.ZipInfo(name), data, method)

    @property
    def size(self) -> str:
        """The name of the size that its networks are built in."""
        return self.notes["size"]

    @property
    def is_fine_tuned(self) -> bool:
        """Whether its networks have been trained on photographs."""
        return any(record.get("real_frames") for record in self.notes["training"])

    @property
    def sigma_gains(self) -> list[list[float]]:
        """For each object, what its errors on photographs are to those expected without any."""
        return self.notes.get("sigma_gains") or [[1.0, 1.0, 1.0]] * len(self.parts)

    @property
    def detector_scale(self) -> DetectorScale:
        return DetectorScale(self.notes["detector_focal_px"])

    @property
    def bounds(self) -> Bounds:
        return bounding_sizes(len(self.parts), self.detector_scale)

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


class _Notes(dict[str, Any]):
    def __init__(self, path: str | Path, notes: dict[str, Any]) -> None:
        super().__init__(notes)
        self._path = path

    def __missing__(self, key: str) -> Any:
        raise _damaged(self._path, LookupError(f"it has no {key}"))


def _read_manifest(archive: zipfile.ZipFile, path: str | Path) -> dict[str, Any]:
    size = sum(member.file_size for member in archive.infolist())
    if size > MOST_BYTES or archive.getinfo(_MANIFEST).file_size > _MOST_MANIFEST_BYTES:
        raise BundleError(
            f"Bundle {path} would unpack to {size >> 20} MiB, over the limit of {MOST_BYTES >> 20} "
            f"({_MOST_MANIFEST_BYTES >> 20} for its manifest). Split its objects among bundles."
        )
    manifest = json.loads(_read_member(archive, _MANIFEST))
    if manifest["format"] > FORMAT:
        raise BundleError(
            f"Bundle {path} has format {manifest['format']} and this version reads up to {FORMAT}. "
            f"Upgrade fs6d-edge to {str(manifest.get('needs', 'the next version'))[:20]} or later."
        )
    if not 0 < len(manifest["objects"]) <= MOST_OBJECTS:
        raise ValueError(f"it has {len(manifest['objects'])} objects, not 1 to {MOST_OBJECTS}")
    if odd := [name for name in manifest["members"] if not _MEMBER_NAME.fullmatch(name)]:
        raise ValueError(f"{odd[0]!r} is not the name of a member")
    return manifest


def _read_notes(manifest: dict[str, Any]) -> dict[str, Any]:
    """In the current format. Format 1 had one size of network, and scaled every frame alike."""
    notes = manifest["notes"]
    if manifest["format"] == 1:
        return notes | {"size": "original", "detector_focal_px": None}
    focal_px = notes["detector_focal_px"]
    if focal_px is not None and not _DETECTOR_FOCALS_PX[0] <= focal_px <= _DETECTOR_FOCALS_PX[1]:
        raise ValueError(f"its detector's focal length is {focal_px}")
    return notes


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more than its stated size is inflated, which zipfile can only hold to for deflate."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is not stored or deflated")
    with archive.open(member) as file:
        return file.read(member.file_size)


def _read_part(entry: dict[str, Any]) -> Part:
    converted: dict[str, Any] = {
        key: np.asarray_chkfinite(entry[key], float).reshape(3) for key in _PART_ARRAYS
    }
    if not (isinstance(entry["name"], str) and 0 < entry["diameter_m"] < np.inf):
        raise ValueError("an object's name or size is invalid")
    converted["symmetry"] = Symmetry.from_bop(entry["symmetry"])
    # Release 0.1 stored any file's name, and what is printable depends on Python's version.
    converted["name"] = printable_name(entry["name"])
    return Part(**entry | converted)


def _damaged(path: str | Path, error: Exception) -> BundleError:
    return BundleError(
        f"{path} is damaged or not a bundle ({brief(error)}). "
        "Copy it again, or make one with `fs6d-edge onboard`."
    )
