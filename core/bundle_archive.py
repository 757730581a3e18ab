"""The zip file of a bundle: a manifest, and members that are checked against it."""

import hashlib
import zipfile
from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np

from fs6d_edge.core.errors import BundleError
from fs6d_edge.core.files import atomic
from fs6d_edge.core.manifest import FORMAT, Manifest, ObjectEntry, read_manifest, read_version
from fs6d_edge.core.notes import Notes
from fs6d_edge.core.parts import Part

MEBIBYTE = 1 << 20
MOST_BYTES = 2048 * MEBIBYTE
_MOST_MANIFEST_BYTES = 32 * MEBIBYTE
_MANIFEST = "manifest.json"
# Weights hardly shrink, and inflating them would slow every start.
_DEFLATED = (_MANIFEST, "mesh", "reference")


def read_archive(path: str | Path) -> tuple[Manifest, dict[str, bytes]]:
    """The manifest in the current format, and each member's contents."""
    with zipfile.ZipFile(path) as archive:
        _require_modest_size(archive, path)
        text = _read_member(archive, _MANIFEST)
        version = read_version(text)
        if version.format > FORMAT:
            raise BundleError(
                f"Bundle {path} has format {version.format} and this version reads up to "
                f"{FORMAT}. Upgrade fs6d-edge to {version.needs} or later."
            )
        manifest = read_manifest(text)
        members = {name: _read_member(archive, name) for name in manifest.members}
    for name, data in members.items():
        if _checksum(data) != manifest.members[name]:
            raise ValueError(f"the checksum of {name} is wrong")
    return manifest, members


def write_archive(
    path: Path, parts: list[Part], notes: Notes, members: Mapping[str, bytes]
) -> None:
    """Write it whole or not at all."""
    manifest = Manifest(
        objects=[ObjectEntry.from_part(part) for part in parts],
        members={name: _checksum(data) for name, data in members.items()},
        notes=notes,
    )
    contents = {_MANIFEST: msgspec.json.encode(manifest, enc_hook=_as_python_number), **members}
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, data in contents.items():
            method = zipfile.ZIP_DEFLATED if name.startswith(_DEFLATED) else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(name), data, method)


def _as_python_number(scalar: np.generic) -> object:
    return scalar.item()


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _require_modest_size(archive: zipfile.ZipFile, path: str | Path) -> None:
    size = sum(member.file_size for member in archive.infolist())
    if size > MOST_BYTES or archive.getinfo(_MANIFEST).file_size > _MOST_MANIFEST_BYTES:
        raise BundleError(
            f"Bundle {path} would unpack to {size // MEBIBYTE} MiB, over the limit of "
            f"{MOST_BYTES // MEBIBYTE} ({_MOST_MANIFEST_BYTES // MEBIBYTE} for its manifest). "
            "Split its objects among bundles."
        )


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more than its stated size is inflated, which zipfile can only hold to for deflate."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is not stored or deflated")
    with archive.open(member) as file:
        return file.read(member.file_size)
