"""Give the service a token, unless it has one: python deploy/make_token.py FILE"""

import os
import secrets
import sys
from pathlib import Path

from fs6d_edge.core.files import write_bytes


def main(path: Path) -> None:
    """Write the token as a line for systemd's EnvironmentFile, which only its owner can read."""
    os.umask(0o077)
    if not path.exists() or not path.read_text().partition("FS6D_EDGE_TOKEN=")[2].strip():
        write_bytes(path, f"FS6D_EDGE_TOKEN={secrets.token_urlsafe(24)}\n".encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
