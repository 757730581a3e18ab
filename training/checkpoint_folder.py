"""Where a job keeps its checkpoints until it has written its bundle."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError, brief
from fs6d_edge.training.loop import ranks

_NAME_LENGTH = 12


@contextmanager
def checkpoint_folder(output: Path, bundles: list[Bundle], *settings: object) -> Iterator[Path]:
    """A folder beside `output` that only a job with the same bundles and settings resumes from.

    It is removed when the block ends without an error.
    """
    folder = output.with_name(f"{output.name}.checkpoints") / _fingerprint(bundles, settings)
    if not ranks.is_leader():
        yield folder
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write beside {output}: {brief(error)}. Choose another place."
        ) from error
    try:
        yield folder
        shutil.rmtree(folder)
    finally:
        _remove_if_empty(folder)
        _remove_if_empty(folder.parent)


def _fingerprint(bundles: list[Bundle], settings: tuple[object, ...]) -> str:
    digest = hashlib.sha256(repr(settings).encode())
    for bundle in bundles:
        digest.update(repr((bundle.parts, bundle.notes.staging, bundle.notes.size)).encode())
        for name in sorted(bundle.members):
            digest.update(bundle.members[name])
    return digest.hexdigest()[:_NAME_LENGTH]


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
