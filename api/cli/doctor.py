"""fs6d-edge doctor"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge.cli import common
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.files import write_bytes
from fs6d_edge.model import DEMO_BUNDLE


def doctor(
    bundle: common.BundleOption = DEMO_BUNDLE,
    report: Annotated[
        Path | None, typer.Option(help="Also measure latency and memory, and write it all here.")
    ] = None,
    overwrite: common.OverwriteOption = False,
) -> None:
    """Say what works on this machine, and how to fix what does not."""
    common.refuse_existing(overwrite, report)
    from fs6d_edge.health import examine

    lines, faults = [], 0
    for finding in examine(Bundle.load(bundle)):
        lines.append(f"{finding.state:5}  {finding.topic:16}  {finding.text}")
        faults += finding.state == "FAULT"
        typer.echo(lines[-1])
    if report:
        for profiler in ("latency_report", "memory_report"):
            done = _profile(profiler, bundle)
            lines += ["", done.stdout]
            faults += bool(done.returncode)
            typer.echo(f"\n{done.stdout}")
        write_bytes(report, "\n".join(lines).replace(str(Path.home()), "~").encode())
        common.say(f"Wrote {report}")
    raise typer.Exit(bool(faults))


def _profile(name: str, bundle: Path) -> subprocess.CompletedProcess[str]:
    """In a process of its own, so that a crash becomes part of the report."""
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            f"fs6d_edge.profiling.{name}",
            "--bundle",
            str(bundle.resolve()),
        ]
        return subprocess.run(
            [*command, "--no-chart"], cwd=folder, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        )  # fmt: skip
