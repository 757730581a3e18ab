"""The description that goes with exported graphs, for someone who writes another host."""

from importlib.resources import files
from string import Template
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
from fs6d_edge.runtime import confidence, evidence, sigma

_EXPORTED = (Codebook, OutlineTable, DetectedConfidence, TrackedConfidence, Reference)


def guide() -> bytes:
    """host_guide.md, with the value of each constant in place of its $name."""
    template = files("fs6d_edge.export").joinpath("host_guide.md").read_text(encoding="utf-8")
    values = {name: f"{value:g}" for name, value in _constants().items()}
    return Template(template).substitute(values).encode()


def plain_arrays(bundle: Bundle, precision: Precision) -> dict[str, Array]:
    """By file name. Each graph tensor has the type that the graphs at `precision` take."""
    arrays = {}
    for kind in _EXPORTED:
        for name, array in bundle.table(kind).tensors().items():
            dtype = TENSORS[name].dtype(precision) if name in TENSORS else array.dtype
            arrays[f"{kind.MEMBER}/{name}.npy"] = array.astype(dtype)
    return arrays


def describe(bundle: Bundle, precision: Precision, arrays: dict[str, Array]) -> dict[str, Any]:
    """The contents of model.json."""
    bounds = bundle.bounds
    return {
        "precision": precision,
        "objects": [_describe_object(bundle, index) for index in range(len(bundle.parts))],
        "graphs": {
            name: {"file": f"{name}.onnx", "inputs": spec.inputs, "outputs": spec.outputs}
            for name, spec in GRAPHS.items()
        },
        "tensors": {
            name: {"dtype": spec.dtype(precision).name, "shape": spec.axes}
            for name, spec in TENSORS.items()
        },
        "free_axes": {
            axis: {"least": bounds.least[axis], "greatest": bounds.greatest[axis]}
            for axis in bounds.least
        },
        "detector_focal_px": bundle.detector_scale.focal_px,
        "arrays": {
            name: {"dtype": array.dtype.name, "shape": array.shape}
            for name, array in arrays.items()
        },
        "constants": _constants(),
    }


def _describe_object(bundle: Bundle, index: int) -> dict[str, Any]:
    part = bundle.parts[index]
    return {
        "index": index,
        "name": part.name,
        "diameter_m": part.diameter_m,
        "centre_m": part.centre_m.tolist(),
        "unit_symmetries": part.unit_symmetries.tolist(),
        "working_range": bundle.notes.staging[index].distances,
        "sigma_gains": bundle.notes.sigma_gains[index]._asdict(),
    }


def _constants() -> dict[str, float]:
    """Those of confidence and sigma, read from the runtime so that the guide cannot fall behind."""
    return {
        "xyz_cost_floor": evidence.FIT_FLOORS.xyz_cost,
        "xyz_error_floor": evidence.FIT_FLOORS.xyz_error,
        "outline_error_floor": evidence.FIT_FLOORS.outline_error,
        "visible_floor": evidence.FIT_FLOORS.visible,
        "area_floor": evidence.FIT_FLOORS.area,
        "sure_box": evidence.SURE_BOX,
        "turn_floor": evidence.TURN_FLOOR,
        "shift_floor": evidence.SHIFT_FLOOR,
        "too_near": confidence.TOO_NEAR,
        "too_far": confidence.TOO_FAR,
        "least_confidence": confidence.LEAST_CONFIDENCE,
        "calibration_px": sigma.CALIBRATION_PX,
        "part_shift_diameters": sigma.PART_SHIFT_DIAMETERS,
        "part_scale": sigma.PART_SCALE,
        "part_turn_deg": sigma.PART_TURN_DEG,
    }
