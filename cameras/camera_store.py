"""Calibrations kept for each camera and resolution, where `run` finds them."""

import hashlib
import re
from pathlib import Path

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.cameras.sources.base import Size
from fs6d_edge.core.files import user_folder


def stored_path(identity: str, size: Size) -> Path:
    """Where this camera's calibration at this resolution is kept."""
    return _folder(identity) / f"{size[0]}x{size[1]}.yaml"


def stored_cameras(identity: str) -> list[Camera]:
    """The newest first."""
    paths = sorted(_folder(identity).glob("[0-9]*.yaml"), key=lambda path: -path.stat().st_mtime)
    return [Camera.load(path) for path in paths]


def unclaimed_path(identity: str, size: Size) -> Path | None:
    """A calibration that release 0.1 stored for this stream, or for another that it confused.

    That release left more out of an identity, such as a stream's key. Where it left out no more
    than a login, the folder is the same one, and `stored_cameras` finds it.
    """
    shared = re.sub(
        r"(?i)\b[\w-]*(?:pass|pw|token|secret|key|auth|user|sig)[\w-]*=[^\s&]*", "", identity
    )
    shared = re.sub(r"://\S*@", "://", shared)
    path = stored_path(shared, size)
    return path if shared != identity and path.exists() else None


def _folder(identity: str) -> Path:
    # Hashed, since a stream's address may hold a secret.
    return user_folder("config") / "cameras" / hashlib.sha256(identity.encode()).hexdigest()[:16]
