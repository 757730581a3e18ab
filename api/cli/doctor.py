"""fs6d-edge doctor"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge.cli import common
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.files import refuse_existing, write_bytes
from fs6d_edge.model import DEMO_BUNDLE


def doctor(
    bundle: common.BundleOption = DEMO_BUNDLE,
    report: Annotated[
        Path | None, typer.Option(help="Also measure latency and memory, and write it all here.")
    ] = None,
    overwrite: common.OverwriteOption = False,
) -> None:
    """Say what works on this machine, and how to fix what does not."""
    refuse_existing(overwrite, report)
    from fs6d_edge.health import examine

    lines = []
    has_fault = False
    for finding in examine(Bundle.load(bundle)):
        line = f"{finding.state:5}  {finding.topic:16}  {finding.text}"
        typer.echo(line)
        lines.append(line)
        if finding.state == "FAULT":
            has_fault = True
    if report:
        for profiler in ("latency_report", "memory_report"):
            done = _profile(profiler, bundle)
            typer.echo(f"\n{done.stdout}")
            lines += ["", done.stdout]
            if done.returncode != 0:
                has_fault = True
        _write_report(report, lines)
    raise typer.Exit(1 if has_fault else 0)


def _profile(name: str, bundle: Path) -> subprocess.CompletedProcess[str]:
    """In a process of its own, so that a crash becomes part of the report."""
    module = f"fs6d_edge.profiling.{name}"
    command = [sys.executable, "-m", module, "--bundle", str(bundle.resolve()), "--no-chart"]
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(
            command, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )


def _write_report(path: Path, lines: list[str]) -> None:
    """It is meant to be sent to others, so the user's home folder is not named."""
    text = "\n".join(lines).replace(str(Path.home()), "~")
    write_bytes(path, text.encode())
    common.say(f"Wrote {path}")
