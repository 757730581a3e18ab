"""Give the service a token, unless it has one: python deploy/make_token.py FILE"""

import os
import secrets
import sys
from pathlib import Path

from fs6d_edge.core.files import write_bytes

_ASSIGNMENT = "FS6D_EDGE_TOKEN="
_TOKEN_BYTES = 24
_OWNER_ONLY_UMASK = 0o077


def main(path: Path) -> None:
    """Write the token as a line for systemd's EnvironmentFile, which only its owner can read."""
    os.umask(_OWNER_ONLY_UMASK)
    if not _has_token(path):
        token = secrets.token_urlsafe(_TOKEN_BYTES)
        write_bytes(path, f"{_ASSIGNMENT}{token}\n".encode())


def _has_token(path: Path) -> bool:
    if not path.exists():
        return False
    _, _, token = path.read_text().partition(_ASSIGNMENT)
    return bool(token.strip())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
