"""Derived graphs, kept on disk. Importing onnx to derive them takes half a second and 40 MB."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.files import user_folder
from fs6d_edge.core.graphs import GRAPHS, Precision
from fs6d_edge.export.checked_files import whole_files, write_checked

# The source files that derive a graph. After a change to one, graphs are derived again.
_DERIVERS = (
    "batch_norms.py",
    "gpu_rewrites.py",
    "int8.py",
    "precision.py",
    "sharing.py",
    "stored_graphs.py",
)
_KEY_LENGTH = 24
_PIECES = len(GRAPHS) + 1  # translation is cut in two
_MOST_FILES = 20 * _PIECES


def cached_for_cpu(bundle: Bundle, precision: Precision) -> dict[str, Path | bytes]:
    """The file of each graph that a CPU runs, or its bytes where the cache cannot be written."""
    folder = user_folder("cache") / "graphs"
    key = _key(bundle, precision)
    graphs: dict[str, Path | bytes] = {}
    for path in whole_files(folder, key, ".onnx"):
        _, name, *_ = path.name.split("-")  # KEY-NAME-CHECKSUM.onnx
        graphs[name] = path
    if len(graphs) == _PIECES:
        return graphs

    from fs6d_edge.export.precision import graphs_at

    derived = graphs_at(bundle, precision, "cpu", shared=True)
    graphs = {name: _saved(folder, f"{key}-{name}", data) for name, data in derived.items()}
    _remove_oldest(folder)
    return graphs


def _key(bundle: Bundle, precision: Precision) -> str:
    digest = hashlib.sha256(json.dumps([precision, bundle.notes.activation_ranges]).encode())
    for name in GRAPHS:
        digest.update(bundle.graph(name))
    for source in _DERIVERS:
        digest.update(Path(__file__).with_name(source).read_bytes())
    return digest.hexdigest()[:_KEY_LENGTH]


def _saved(folder: Path, stem: str, data: bytes) -> Path | bytes:
    try:
        return write_checked(folder, stem, ".onnx", data)
    except (OSError, InputError):
        return data


def _remove_oldest(folder: Path) -> None:
    with suppress(OSError):
        newest_first = sorted(folder.iterdir(), key=lambda path: -path.stat().st_mtime)
        for path in newest_first[_MOST_FILES:]:
            path.unlink()
