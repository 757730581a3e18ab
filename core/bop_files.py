"""Reading a BOP dataset's files, with an error that names the one at fault."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2

from fs6d_edge.core.errors import Fs6dError, InputError, brief


def read_json(path: Path) -> Any:
    """The contents of one of a dataset's JSON files."""
    with reading(path):
        return json.loads(path.read_bytes())


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blame `path` for whatever goes wrong with its contents inside the block."""
    try:
        yield
    except Fs6dError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, cv2.error) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else brief(error)
        raise InputError(f"Cannot read {path} ({cause}). Check it against BOP's format.") from error
