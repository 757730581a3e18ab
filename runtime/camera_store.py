"""Calibrations kept for each camera and resolution, where `run` finds them."""

import hashlib
from pathlib import Path

from fs6d_edge.core.camera import Camera
from fs6d_edge.core.files import user_folder
from fs6d_edge.runtime.sources.base import Size


def stored_path(identity: str, size: Size) -> Path:
    return _folder(identity) / f"{size[0]}x{size[1]}.yaml"


def stored_cameras(identity: str) -> list[Camera]:
    """The newest first."""
    paths = sorted(_folder(identity).glob("[0-9]*.yaml"), key=lambda path: -path.stat().st_mtime)
    return [Camera.load(path) for path in paths]


def _folder(identity: str) -> Path:
    # Hashed, since a stream's address may hold a secret.
    return user_folder("config") / "cameras" / hashlib.sha256(identity.encode()).hexdigest()[:16]
