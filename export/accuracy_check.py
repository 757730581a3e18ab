"""Refusing a precision that made a bundle less accurate."""

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BackendError
from fs6d_edge.core.graphs import Int8Form, Precision

# INT8 may move the median pose by this many diameters, and lose this many points of ADD(-S).
MOST_CHANGE = 0.02
MOST_LOSS = 5.0


def require_accuracy(bundle: Bundle, precision: Precision, form: Int8Form) -> None:
    """Raise if INT8 did badly against FP32 on rendered frames, when the bundle was made."""
    if precision != "int8":
        return
    check = bundle.notes.int8_check[form]
    loss = check.fp32 - check.int8
    if not (check.change <= MOST_CHANGE and loss <= MOST_LOSS):
        raise BackendError(
            f"INT8 fails the accuracy check of {bundle.source}: poses move by {check.change:.3f} "
            f"diameter (limit {MOST_CHANGE}) and ADD(-S) goes from {check.fp32:.0f} to "
            f"{check.int8:.0f}% (limit {MOST_LOSS:.0f} points). Use fp16 or fp32."
        )
