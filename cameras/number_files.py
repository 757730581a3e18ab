"""Small files of named numbers: YAML (OpenCV's too), OpenCV's XML, JSON, or a matrix as text."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError, brief

BARE = "matrix"  # the key under which a file that names nothing is returned
_MOST_MEBIBYTES = 4
_MOST_BYTES = _MOST_MEBIBYTES << 20
# One more than a 4x4 matrix has, so that too many still shows. YAML's aliases can make millions.
_MOST_READ = 17
_WORD = re.compile(r"[^\s,;\[\]]+")
# Semicolons between numbers, or a comma inside a number that a space follows.
_SIGN_OF_DECIMAL_COMMAS = re.compile(r";|\d,\d+[ \t]+[-\d]")
_DAMAGE = (
    ValueError,
    TypeError,
    LookupError,
    RecursionError,
    yaml.YAMLError,
    ElementTree.ParseError,
)


@contextmanager
def reading(path: Path, kind: str) -> Iterator[dict[str, Any]]:
    """Yield the fields, keyed in lower case without underscores. Any error names the file."""
    try:
        content = _parse(_read_small(path), path.suffix.lower())
        fields = content if isinstance(content, dict) else {BARE: content}
        yield {str(key).lower().replace("_", ""): value for key, value in fields.items()}
    except InputError as error:
        raise InputError(f"{kind} {path}: {error}") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {brief(error)}. Check the path.") from error
    except _DAMAGE as error:
        raise InputError(
            f"{kind} {path} is damaged ({brief(error)}). Mend it, or save it again in UTF-8."
        ) from error


def numbers(value: Any) -> Array:
    """Flat, from a number, text, a list, a list of rows, or a matrix with its values in `data`."""
    if isinstance(value, dict):
        value = value["data"]
    if isinstance(value, str):
        value = _words(value)
    return np.array([float(cell) for row in _as_short_list(value) for cell in _as_short_list(row)])


def _as_short_list(value: Any) -> list[Any]:
    return value[:_MOST_READ] if isinstance(value, list) else [value]


def _words(text: str) -> list[str]:
    if "," in text and "." not in text and _SIGN_OF_DECIMAL_COMMAS.search(text):
        raise InputError("its commas may be decimal marks. Write numbers with a point.")
    return _WORD.findall(text)


def _read_small(path: Path) -> bytes:
    with path.open("rb") as file:
        data = file.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise InputError(f"it is over {_MOST_MEBIBYTES} MiB. Check that it is the right file.")
    return data


def _parse(data: bytes, suffix: str) -> Any:
    if suffix == ".json":
        return json.loads(data)
    if suffix == ".xml":
        return {node.tag: _xml_value(node) for node in ElementTree.fromstring(data)}
    if suffix in (".txt", ".csv"):
        return re.sub("#.*", "", data.decode("utf-8-sig"))
    # OpenCV 4's first line is not YAML. This loader builds no objects and leaves numbers as text.
    documents = yaml.load_all(data.replace(b"%YAML:1.0", b""), yaml.BaseLoader)
    return next(documents, {})


def _xml_value(node: ElementTree.Element) -> Any:
    """The text of each of its children, as a matrix has, or else its own."""
    children = {child.tag: child.text for child in node}
    return children or (node.text or "").strip('" \r\n\t')
