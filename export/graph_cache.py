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

_DERIVERS = ("precision.py", "int8.py", "sharing.py", "gpu_rewrites.py")
_PIECES = len(GRAPHS) + 1  # translation is cut in two
_MOST_FILES = 20 * _PIECES


def cached_for_cpu(bundle: Bundle, precision: Precision) -> dict[str, Path | bytes]:
    """Bytes where the cache cannot be written."""
    folder = user_folder("cache") / "graphs"
    digest = hashlib.sha256(json.dumps([precision, bundle.notes.activation_ranges]).encode())
    for data in (
        *map(bundle.graph, GRAPHS),
        *(Path(__file__).with_name(n).read_bytes() for n in _DERIVERS),
    ):
        digest.update(data)
    key = digest.hexdigest()[:24]
    whole = whole_files(folder, key, ".onnx")
    found: dict[str, Path | bytes] = {path.name.split("-")[1]: path for path in whole}
    if len(found) == _PIECES:
        return found
    from fs6d_edge.export.precision import graphs_at

    graphs: dict[str, Path | bytes] = {}
    for name, data in graphs_at(bundle, precision, "cpu", shared=True).items():
        graphs[name] = data
        with suppress(OSError, InputError):
            graphs[name] = write_checked(folder, f"{key}-{name}", ".onnx", data)
    with suppress(OSError):
        for path in sorted(folder.iterdir(), key=lambda p: -p.stat().st_mtime)[_MOST_FILES:]:
            path.unlink()
    return graphs
