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
_MOST_BYTES, _MOST_NUMBERS = 4 << 20, 16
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
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise InputError(
                f"it is over {_MOST_BYTES >> 20} MiB. Check that it is the right file."
            )
        content = _parse(data, path.suffix.lower())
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
    value = value["data"] if isinstance(value, dict) else value
    if isinstance(value, str):
        if "," in value and re.search(r";|\d,\d+[ \t]+[-\d]", value) and "." not in value:
            raise InputError("its commas may be decimal marks. Write numbers with a point.")
        value = re.findall(r"[^\s,;\[\]]+", value)
    rows = value if isinstance(value, list) else [value]
    rows = [row if isinstance(row, list) else [row] for row in rows[: _MOST_NUMBERS + 1]]
    return np.array([float(cell) for row in rows for cell in row[: _MOST_NUMBERS + 1]])


def _parse(data: bytes, suffix: str) -> Any:
    if suffix == ".json":
        return json.loads(data)
    if suffix == ".xml":
        return {
            node.tag: {part.tag: part.text for part in node} or (node.text or "").strip('" \r\n\t')
            for node in ElementTree.fromstring(data)
        }
    if suffix in (".txt", ".csv"):
        return re.sub("#.*", "", data.decode("utf-8-sig"))
    # OpenCV 4's first line is not YAML. This loader builds no objects and leaves numbers as text.
    return next(yaml.load_all(data.replace(b"%YAML:1.0", b""), yaml.BaseLoader), {})
