"""Figures that are read from fs6d-edge's own commands, run as a user would run them."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import Fs6dError

_PROGRAM = "from fs6d_edge.cli.main import main; main()"
# A tetrahedron with no symmetry, in millimetres.
_MESH = "v 0 0 0\nv 90 0 0\nv 20 60 0\nv 30 15 40\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n"


@dataclass(frozen=True)
class Onboarding:
    """How fast a short onboarding trained."""

    minutes: float
    samples: dict[str, int]  # by network
    device: str

    @property
    def samples_a_second(self) -> float:
        """Over all the networks."""
        return sum(self.samples.values()) / (60 * self.minutes)


def command_line(words: Sequence[object], prelude: str = "") -> list[str]:
    """`fs6d-edge WORDS` in this Python, which first runs the statements of `prelude`."""
    return [sys.executable, "-c", f"{prelude}\n{_PROGRAM}", *map(str, words)]


def run_command(
    words: Sequence[object],
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    """Run `fs6d-edge WORDS` in `folder`. Raises on any failure but training too briefly."""
    done = subprocess.run(
        command_line(words),
        cwd=folder,
        env={**os.environ, **(environment or {})},
        capture_output=True,
        text=True,
    )
    if done.returncode and "Failed to learn" not in done.stderr:
        last_line = (done.stderr or done.stdout).strip().split("\n")[-1]
        cause = last_line.removeprefix("error: ")
        raise Fs6dError(f"`{words[0]}` ended with status {done.returncode}: {cause}")
    return done


def add_score(options: Sequence[object], environment: Mapping[str, str]) -> float:
    """The mean ADD(-S), in percent, that `fs6d-edge eval OPTIONS` gives."""
    table = run_command(["eval", *options], environment=environment).stdout
    row = re.search(r"^mean +\d+ +([\d.]+)", table, re.MULTILINE)
    if not row:
        raise Fs6dError("`eval` gave no score. Choose a split that has labels.")
    return float(row[1])


def time_onboarding(minutes: float) -> Onboarding:
    """Onboard a plain solid for `minutes`, which need not be enough to learn it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "solid.obj").write_text(_MESH)
        options = ["--units", "mm", "--minutes", minutes, "-o", "solid.fs6d"]
        output = run_command(["onboard", "solid.obj", *options], folder).stderr
        if (folder / "solid.fs6d").exists():
            records = Bundle.load(folder / "solid.fs6d").notes.training
            samples: dict[str, int] = {record.network: record.samples for record in records}
            return Onboarding(minutes, samples, records[-1].device)
    # A bundle that fails its self-test is not written.
    return _from_messages(output, minutes)


def _from_messages(output: str, minutes: float) -> Onboarding:
    """Each network's last line has its total."""
    totals = re.findall(r"^(\w+) .*?(\d+) samples", output, re.MULTILINE)
    device = re.search(r"training on (.*)", output)
    if not totals or not device:
        raise Fs6dError("`onboard` did not say on what, and on how many samples, it trained.")
    return Onboarding(minutes, {network: int(count) for network, count in totals}, device[1])
