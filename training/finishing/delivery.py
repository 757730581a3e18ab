"""The end of every job that makes a bundle: report its self-test, and save it if it passed."""

from collections.abc import Callable
from pathlib import Path

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import TrainingError
from fs6d_edge.core.files import write_bytes
from fs6d_edge.core.notes import SelfTestRecord
from fs6d_edge.evaluation.self_test import SelfTest
from fs6d_edge.evaluation.self_test_report import render_page
from fs6d_edge.training.results import WrittenBundle

_TRAIN_ON = "The checkpoints are kept: run the same command with more --minutes to continue."


def deliver(
    bundle: Bundle,
    test: SelfTest,
    output: Path,
    on_self_test: Callable[[SelfTestRecord], None] | None,
    remedy: str = _TRAIN_ON,
) -> WrittenBundle:
    """Write the self-test's page, and then the bundle, or else raise with `remedy`."""
    if on_self_test:
        on_self_test(test.record)
    page = output.with_name(f"{output.name}.html")
    write_bytes(page, render_page(test).encode())
    if test.unlearnt:
        raise TrainingError(
            f"Failed to learn {', '.join(test.unlearnt)} (see {page}), so no bundle was "
            f"written. {remedy}"
        )
    bundle.save(output)
    return WrittenBundle(output, page, test.record)
