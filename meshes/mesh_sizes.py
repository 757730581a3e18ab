"""How many triangles a mesh file holds, found without loading it, which takes gigabytes."""

import json
import os
import re
from collections import Counter
from pathlib import Path
from typing import Any, BinaryIO

_STL_HEADER_BYTES = 80
_STL_TRIANGLE_BYTES = 50
_GLB_HEADER_BYTES = 12
# The modes of a glTF primitive.
_GLTF_TRIANGLES = 4
_GLTF_STRIP_AND_FAN = (5, 6)
_BLOCK_BYTES = 1 << 20


def least_triangles(path: Path) -> int:
    """A lower bound: a polygon counts as one. It is 0 for STEP, and for a damaged header."""
    counters = {".stl": _stl, ".ply": _ply, ".obj": _obj, ".glb": _glb, ".gltf": _gltf}
    counter = counters.get(path.suffix.lower())
    with path.open("rb") as file:
        try:
            return int(counter(file)) if counter else 0
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
            return 0  # the reader names the damage


def _stl(file: BinaryIO) -> int:
    """A binary file may begin with "solid" too, so it is known by its length."""
    file.seek(_STL_HEADER_BYTES)
    stated = int.from_bytes(file.read(4), "little")
    start = file.tell()
    if file.seek(0, os.SEEK_END) == start + stated * _STL_TRIANGLE_BYTES:
        return stated
    file.seek(0)
    return _occurrences(file, b"endfacet")


def _ply(file: BinaryIO) -> int:
    header, _, _ = file.read(_BLOCK_BYTES).partition(b"end_header")
    counts = re.findall(rb"^element\s+face\s+(\d+)", header, re.MULTILINE)
    return sum(int(count) for count in counts)


def _obj(file: BinaryIO) -> int:
    return _occurrences(file, b"\nf ")


def _glb(file: BinaryIO) -> int:
    file.seek(_GLB_HEADER_BYTES)
    length = int.from_bytes(file.read(4), "little")
    file.read(4)  # the chunk's type
    return _in_scene(json.loads(file.read(length)))


def _gltf(file: BinaryIO) -> int:
    return _in_scene(json.load(file))


def _in_scene(gltf: dict[str, Any]) -> int:
    """A mesh counts once for each node that shows it."""
    copies = Counter(node["mesh"] for node in gltf["nodes"] if "mesh" in node)
    total = 0
    for mesh, count in copies.items():
        for primitive in gltf["meshes"][mesh]["primitives"]:
            accessor = primitive.get("indices", primitive["attributes"]["POSITION"])
            corners = int(gltf["accessors"][accessor]["count"])
            mode = primitive.get("mode", _GLTF_TRIANGLES)
            if mode == _GLTF_TRIANGLES:
                total += count * (corners // 3)
            elif mode in _GLTF_STRIP_AND_FAN:
                total += count * (corners - 2)
    return total


def _occurrences(file: BinaryIO, word: bytes) -> int:
    total = 0
    tail = b""  # of the block before, in which the word may have begun
    while block := file.read(_BLOCK_BYTES):
        text = tail + block.lower()
        total += text.count(word)
        tail = text[1 - len(word) :]
    return total
