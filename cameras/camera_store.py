"""Calibrations kept for each camera and resolution, where `run` finds them."""

import hashlib
import re
from pathlib import Path

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.cameras.sources.base import Size
from fs6d_edge.core.files import user_folder

# What release 0.1 left out of an identity.
_ANY_SECRET = re.compile(r"(?i)\b[\w-]*(?:pass|pw|token|secret|key|auth|user|sig)[\w-]*=[^\s&]*")
_UP_TO_THE_LAST_AT = re.compile(r"://\S*@")
_HASH_DIGITS = 16


def stored_path(identity: str, size: Size) -> Path:
    """Where this camera's calibration at this resolution is kept."""
    width, height = size
    return _folder(identity) / f"{width}x{height}.yaml"


def stored_cameras(identity: str) -> list[Camera]:
    """This camera's calibrations at all resolutions, the newest first."""
    paths = _folder(identity).glob("[0-9]*.yaml")
    newest_first = sorted(paths, key=lambda path: path.stat().st_mtime, reverse=True)
    return [Camera.load(path) for path in newest_first]


def unclaimed_path(identity: str, size: Size) -> Path | None:
    """A calibration that release 0.1 stored for this stream, or for another that it confused.

    That release left more out of an identity, such as a stream's key. Where it left out no more
    than a login, the folder is the same one, and `stored_cameras` finds it.
    """
    shared = _UP_TO_THE_LAST_AT.sub("://", _ANY_SECRET.sub("", identity))
    path = stored_path(shared, size)
    return path if shared != identity and path.exists() else None


def _folder(identity: str) -> Path:
    # Hashed, since a stream's address may hold a secret.
    digest = hashlib.sha256(identity.encode()).hexdigest()
    return user_folder("config") / "cameras" / digest[:_HASH_DIGITS]
