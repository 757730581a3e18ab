"""The end of every command that makes a bundle: show its self-test, and save it if it passed."""

from pathlib import Path

import typer

from fs6d_edge.cli.common import print_table, say
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import TrainingError
from fs6d_edge.core.files import write_bytes
from fs6d_edge.evaluation.self_test import CAPTION, COLUMNS
from fs6d_edge.evaluation.self_test_page import render_page
from fs6d_edge.evaluation.trials import Trial
from fs6d_edge.runtime.confidence import Judge

_TRAIN_ON = "The checkpoints are kept: run the same command with more --minutes to continue."


def deliver(bundle: Bundle, trials: list[Trial], output: Path, remedy: str = _TRAIN_ON) -> None:
    summary, page = bundle.notes["self_test"], output.with_name(f"{output.name}.html")
    typer.echo(CAPTION)
    print_table(COLUMNS, summary["rows"])
    typer.echo(summary["confidence"])
    write_bytes(page, render_page(summary, trials, bundle.parts, Judge(bundle)).encode())
    if summary["unlearnt"]:
        raise TrainingError(
            f"Failed to learn {', '.join(summary['unlearnt'])} (see {page}), so no bundle was "
            f"written. {remedy}"
        )
    bundle.save(output)
    say(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB) and {page}")
