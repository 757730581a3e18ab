"""What the commands that make a bundle share: the size of its self-test, and their last words."""

from typing import Annotated

import typer

from fs6d_edge.cli.common import print_table, say
from fs6d_edge.core.notes import SelfTestRecord
from fs6d_edge.training import WrittenBundle

TrialFramesOption = Annotated[
    int,
    typer.Option(
        metavar="N", help="Renders to fit confidence to. Fewer give a quicker, rougher self-test."
    ),
]


def print_self_test(record: SelfTestRecord) -> None:
    """Print its table, which is wanted whether or not the bundle passed."""
    from fs6d_edge.evaluation import self_test_report as report

    typer.echo(report.CAPTION)
    print_table(report.COLUMNS, report.table_rows(record))
    typer.echo(report.confidence_line(record))


def say_written(written: WrittenBundle | None) -> None:
    """Name the new files. Under torchrun, only one process has any."""
    if written:
        megabytes = written.path.stat().st_size / 1e6
        say(f"Wrote {written.path} ({megabytes:.1f} MB) and {written.page}")
