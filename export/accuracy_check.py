"""Refusing a precision that made a bundle less accurate."""

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BackendError
from fs6d_edge.core.graphs import Form, Precision

# INT8 may move the median pose by this many diameters, and lose this many points of ADD(-S).
MOST_CHANGE = 0.02
MOST_LOSS = 5.0


def require_accuracy(bundle: Bundle, precision: Precision, form: Form) -> None:
    """INT8 was compared with FP32 on rendered frames when the bundle was made."""
    if precision != "int8":
        return
    change, before, after = (
        bundle.notes["int8_check"][form][k] for k in ("change", "fp32", "int8")
    )
    if not (change <= MOST_CHANGE and before - after <= MOST_LOSS):
        raise BackendError(
            f"INT8 fails the accuracy check of {bundle.source}: poses move by {change:.3f} "
            f"diameter (limit {MOST_CHANGE}) and ADD(-S) goes from {before:.0f} to "
            f"{after:.0f}% (limit {MOST_LOSS:.0f} points). Use fp16 or fp32."
        )
