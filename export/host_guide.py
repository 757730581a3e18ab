"""The description that goes with exported graphs, for someone who writes another host."""

from importlib.resources import files
from typing import Any

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import GRAPHS, TENSORS, Precision
from fs6d_edge.core.tables import (
    Codebook,
    DetectedConfidence,
    OutlineTable,
    Reference,
    TrackedConfidence,
)

_EXPORTED = (Codebook, OutlineTable, DetectedConfidence, TrackedConfidence, Reference)


def guide() -> bytes:
    return files("fs6d_edge.export").joinpath("host_guide.md").read_bytes()


def plain_arrays(bundle: Bundle, precision: Precision) -> dict[str, Array]:
    """By file name. Each graph tensor has the type that the graphs at `precision` take."""
    return {
        f"{kind.MEMBER}/{name}.npy": array.astype(TENSORS[name].dtype(precision))
        if name in TENSORS
        else array
        for kind in _EXPORTED
        for name, array in bundle.table(kind).tensors().items()
    }


def describe(bundle: Bundle, precision: Precision, arrays: dict[str, Array]) -> dict[str, Any]:
    objects = [
        {"index": index, "name": part.name, "diameter_m": part.diameter_m}
        | {"centre_m": part.centre_m.tolist(), "unit_symmetries": part.unit_symmetries.tolist()}
        for index, part in enumerate(bundle.parts)
    ]
    return {
        "precision": precision,
        "objects": objects,
        "graphs": {name: {"file": f"{name}.onnx"} | vars(spec) for name, spec in GRAPHS.items()},
        "tensors": {
            name: {"dtype": spec.dtype(precision).name, "shape": spec.axes}
            for name, spec in TENSORS.items()
        },
        "free_axes": {
            axis: {"least": least, "greatest": bundle.bounds.greatest[axis]}
            for axis, least in bundle.bounds.least.items()
        },
        "detector_focal_px": bundle.detector_scale.focal_px,
        "arrays": {name: {"dtype": a.dtype.name, "shape": a.shape} for name, a in arrays.items()},
    }
