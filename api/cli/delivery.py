"""The end of every command that makes a bundle: show its self-test, and save it if it passed."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fs6d_edge.cli.common import print_table, say
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import TrainingError
from fs6d_edge.core.files import write_bytes

if TYPE_CHECKING:
    from fs6d_edge.evaluation.self_test import SelfTest

TrialFramesOption = Annotated[
    int,
    typer.Option(
        metavar="N", help="Renders to fit confidence to. Fewer give a quicker, rougher self-test."
    ),
]
_TRAIN_ON = "The checkpoints are kept: run the same command with more --minutes to continue."


def deliver(bundle: Bundle, test: "SelfTest", output: Path, remedy: str = _TRAIN_ON) -> None:
    from fs6d_edge.evaluation import self_test_report as report

    page = output.with_name(f"{output.name}.html")
    typer.echo(report.CAPTION)
    print_table(report.COLUMNS, report.table_rows(test.record))
    typer.echo(report.confidence_line(test.record))
    write_bytes(page, report.render_page(test).encode())
    if test.unlearnt:
        raise TrainingError(
            f"Failed to learn {', '.join(test.unlearnt)} (see {page}), so no bundle was "
            f"written. {remedy}"
        )
    bundle.save(output)
    say(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB) and {page}")
