"""The five graphs and their tensors: the contract between export, engines and backends.

A tensor has one name everywhere, so graphs chain by name.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from fs6d_edge.core.crop import CROP_SIDE, MAP_SIDE
from fs6d_edge.core.detection_frame import LEAST_SIDE, DetectorScale

Precision = Literal["fp32", "fp16", "int8"]
Int8Form = Literal["tensorrt", "cpu"]  # the two ways in which an INT8 graph is written

CANDIDATES = 10  # views that are retrieved for each crop
DETECTIONS = 64  # boxes that the detector gives for each frame
_VIEWPOINT_LENGTH = 64
_FEATURE_MAP = (16, 8, 8)  # channels, rows, columns
_FEATURE_MAP_VALUES = math.prod(_FEATURE_MAP)
# A GPU runs each batch at the next of these sizes, so that it records few CUDA graphs.
BATCH_SIZES = (1, 2, 4, 8)
MOST_CROPS = BATCH_SIZES[-1]

# The channels of "maps".
XYZ = slice(0, 3)
XYZ_LOG_ERROR = 3
MASK = 4
OUTLINE = 5
OUTLINE_LOG_ERROR = 6
_MAP_CHANNELS = 7

# Least, usual and greatest size of each free axis but the image's, which are the bundle's own.
AXES = {
    "batch": (1, 1, MOST_CROPS),
    "views": (16, 4000, 16000),
    "dims": (1, 96, 256),
}


@dataclass(frozen=True)
class TensorSpec:
    """A tensor's type and shape."""

    kind: str  # a numpy type, or "real": FP16 in an FP16 graph, and otherwise FP32
    axes: tuple[int | str, ...]  # a size, or the name of a free axis

    def dtype(self, precision: Precision) -> np.dtype[Any]:
        """Its type in a graph of this precision."""
        real = "float16" if precision == "fp16" else "float32"
        return np.dtype(real if self.kind == "real" else self.kind)

    def shape(self, sizes: Mapping[str, int]) -> tuple[int, ...]:
        """Its shape, given the sizes of the free axes."""
        return tuple(sizes[axis] if isinstance(axis, str) else axis for axis in self.axes)


TENSORS = {
    "image": TensorSpec("uint8", (1, "height", "width", 3)),
    # Best first: score, object index, then x0, y0, x1, y1 in the image's pixels.
    "detections": TensorSpec("float32", (DETECTIONS, 6)),
    "crops": TensorSpec("uint8", ("batch", CROP_SIDE, CROP_SIDE, 3)),
    "object_index": TensorSpec("int32", ("batch",)),
    "codebook_vectors": TensorSpec("real", ("objects", "views", _VIEWPOINT_LENGTH)),
    "codebook_codes": TensorSpec("real", ("objects", "views", "dims")),
    "codebook_basis": TensorSpec("real", ("objects", "dims", _FEATURE_MAP_VALUES)),
    "codebook_mean": TensorSpec("real", ("objects", _FEATURE_MAP_VALUES)),
    "viewpoint": TensorSpec("float32", ("batch", _VIEWPOINT_LENGTH)),
    "candidates": TensorSpec("int32", ("batch", CANDIDATES)),
    "query_map": TensorSpec("real", ("batch", *_FEATURE_MAP)),
    "template_maps": TensorSpec("real", ("batch", CANDIDATES, *_FEATURE_MAP)),
    "cos_sin": TensorSpec("float32", ("batch", CANDIDATES, 2)),
    "scores": TensorSpec("float32", ("batch", CANDIDATES)),
    "maps": TensorSpec("float32", ("batch", _MAP_CHANNELS, MAP_SIDE, MAP_SIDE)),
    "translation_code": TensorSpec("float32", ("batch", 3)),
}


@dataclass(frozen=True)
class GraphSpec:
    """The names of a graph's tensors, in order."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


CODEBOOK_TENSORS = ("codebook_vectors", "codebook_codes", "codebook_basis", "codebook_mean")
GRAPHS = {
    "detector": GraphSpec(("image",), ("detections",)),
    "retrieval": GraphSpec(
        ("crops", "object_index", *CODEBOOK_TENSORS),
        ("viewpoint", "candidates", "query_map", "template_maps"),
    ),
    "regression": GraphSpec(("query_map", "template_maps"), ("cos_sin",)),
    "verification": GraphSpec(("query_map", "template_maps", "cos_sin"), ("scores",)),
    "translation": GraphSpec(("crops", "object_index"), ("maps", "translation_code")),
}


class Bounds(NamedTuple):
    """The sizes of all free axes. Engines are built for all that lie between the two ends."""

    least: dict[str, int]
    usual: dict[str, int]
    greatest: dict[str, int]


def axis_sizes(shapes: Mapping[str, tuple[int, ...]]) -> dict[str, int]:
    """The sizes of the free axes, read from the shapes of named tensors."""
    return {
        axis: size
        for name, shape in shapes.items()
        for axis, size in zip(TENSORS[name].axes, shape, strict=True)
        if isinstance(axis, str)
    }


def bounding_sizes(objects: int, scale: DetectorScale) -> Bounds:
    """The bounds for a bundle of so many objects, whose detector works at `scale`."""
    height, width = scale.usual_shape
    axes = AXES | {
        "objects": (objects, objects, objects),
        "height": (LEAST_SIDE, height, scale.greatest_side),
        "width": (LEAST_SIDE, width, scale.greatest_side),
    }
    return Bounds(
        least={axis: least for axis, (least, _, _) in axes.items()},
        usual={axis: usual for axis, (_, usual, _) in axes.items()},
        greatest={axis: greatest for axis, (_, _, greatest) in axes.items()},
    )
