"""Everything that this machine's GPU can do, checked and timed in one report: make gpu-check"""

import itertools
import math
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, get_args

import typer

from fs6d_edge import DEMO_BUNDLE
from fs6d_edge.backends import BackendName, require_backend
from fs6d_edge.cli import common
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BackendError, Fs6dError, InputError, brief
from fs6d_edge.core.files import refuse_existing, write_bytes
from fs6d_edge.core.graphs import Int8Form, Precision
from fs6d_edge.core.onnx_runtime import load_onnxruntime
from fs6d_edge.export.accuracy_check import require_accuracy
from fs6d_edge.health import describe_machine, describe_versions
from fs6d_edge.profiling import commands, reporting
from fs6d_edge.profiling.gpu_findings import Findings
from fs6d_edge.profiling.gpu_tables import tables
from fs6d_edge.profiling.gpu_trial import Setting, run_trial
from fs6d_edge.runtime.backends.cuda import Cuda
from fs6d_edge.runtime.backends.onnx_cuda import require_safe_recording


@dataclass
class Report:
    """The report's paragraphs, and what did not work."""

    paragraphs: list[str]
    left_out: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    @contextmanager
    def attempting(self, subject: str) -> Iterator[None]:
        """Whatever goes wrong in the block becomes a failure, and the check goes on."""
        common.say(subject)
        try:
            yield
        except Fs6dError as error:
            self.failures.append(f"{subject}: {error}")
        except BrokenProcessPool:
            self.failures.append(f"{subject}: Its process crashed.")
        except Exception as error:  # a vendor's library may raise anything
            self.failures.append(f"{subject}: {type(error).__name__}: {brief(error)}")

    def text(self, verdict: str) -> str:
        """The whole report. It ends with the failures, or else with `verdict`."""
        left_out = "\n".join(f"Not run: {reason}" for reason in self.left_out)
        failures = "\n".join(f"FAILED: {failure}" for failure in self.failures)
        paragraphs = filter(None, [*self.paragraphs, left_out, failures or verdict])
        return "\n\n".join(paragraphs).replace(str(Path.home()), "~") + "\n"


@dataclass(frozen=True)
class _Plan:
    """What is done with each bundle."""

    settings: list[Setting]
    seconds: float
    most_ms: tuple[float, float] | None
    dataset: Path | None
    split: str


def main(
    bundle: Annotated[
        list[Path] | None,
        typer.Option(help="A bundle to check; give it once for each.  [default: the demo object]"),
    ] = None,
    dataset: Annotated[
        Path | None, typer.Option(help="A BOP dataset to score each bundle on, in every setting.")
    ] = None,
    split: Annotated[str, typer.Option(help="The dataset's folder to score.")] = "test",
    most_ms: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="ONE EIGHT", help="Fail unless a setting detects this fast."),
    ] = None,
    minutes: Annotated[float, typer.Option(help="Of onboarding; 0 leaves it out.")] = 1.0,
    seconds: Annotated[float, typer.Option(help="For which each kind of frame is timed.")] = 2.0,
    cpu_only: Annotated[
        bool, typer.Option("--cpu-only", help="Leave out the GPU's backends.")
    ] = False,
    report_file: Annotated[Path, typer.Option("--report")] = Path("build/gpu-check.txt"),
) -> None:
    """Run every backend and precision, with and without CUDA graphs, and a short onboarding."""
    if not (0 <= minutes < math.inf and 0 <= seconds < math.inf):
        raise InputError("--minutes and --seconds are lengths of time. Give 0 or more.")
    if dataset and not (dataset / split).is_dir():
        raise InputError(f"{dataset / split} is not a folder. Check the dataset and its split.")
    refuse_existing(True, report_file)
    bundles = {path: Bundle.load(path) for path in bundle or [DEMO_BUNDLE]}
    common.refuse_same(*bundles, outputs=[report_file])
    if not cpu_only:
        Cuda()  # raises if there is no GPU
    report = Report([f"{describe_machine()}\n{describe_versions()}"])
    plan = _Plan(_settings(cpu_only, report), seconds, most_ms, dataset, split)
    for path, loaded in bundles.items():
        _check_bundle(path, loaded, plan, report)
    _onboard(minutes, cpu_only, report)
    text = report.text("Passed, with no GPU backend run." if cpu_only else "Passed.")
    typer.echo(text, nl=False)
    write_bytes(report_file, text.encode())
    common.say(f"Wrote {report_file}")
    raise typer.Exit(bool(report.failures))


def _check_bundle(path: Path, bundle: Bundle, plan: _Plan, report: Report) -> None:
    findings = Findings(bundle.parts)
    for setting in _accurate(plan.settings, bundle, report):
        with report.attempting(f"{path.name}, {setting}"):
            findings.trials[setting] = reporting.apart(run_trial, path, setting, plan.seconds)
            if plan.dataset:
                findings.scores[setting] = _score(path, setting, plan.dataset, plan.split)
    failures = list(findings.failures())
    if plan.most_ms:
        failures += findings.slowness(plan.most_ms)
    report.failures += [f"{path.name}, {failure}" for failure in failures]
    heading = f"# {path.name}"
    if plan.dataset:
        heading += f", scored on {plan.dataset / plan.split}"
    report.paragraphs += [heading, *tables(findings)]


def _settings(cpu_only: bool, report: Report) -> list[Setting]:
    """Those that this machine has the libraries for. The report says why it lacks the rest."""
    settings = []
    lacking: dict[str, list[str]] = {}  # the settings' names, by the reason
    for setting in _every_setting(["cpu"] if cpu_only else ["cpu", "tensorrt", "cuda"]):
        try:
            _require(setting)
        except BackendError as error:
            lacking.setdefault(str(error), []).append(str(setting))
        else:
            settings.append(setting)
    report.left_out += [f"{', '.join(names)}. {reason}" for reason, names in lacking.items()]
    required = [setting for setting in settings if cpu_only or setting.backend != "cpu"]
    if not required:
        report.failures.append("No backend can run. The reasons are above.")
    return settings


def _every_setting(backends: list[BackendName]) -> Iterator[Setting]:
    for backend, precision in itertools.product(backends, get_args(Precision)):
        yield Setting(backend, precision)
        if backend != "cpu":
            yield Setting(backend, precision, cuda_graphs=True)


def _require(setting: Setting) -> None:
    if setting.backend == "cpu":
        load_onnxruntime()
        return
    require_backend(setting.backend, setting.precision)
    if setting.backend == "cuda" and setting.cuda_graphs:
        require_safe_recording()


def _accurate(settings: list[Setting], bundle: Bundle, report: Report) -> Iterator[Setting]:
    """A precision that the bundle itself refuses says nothing about this machine."""
    for setting in settings:
        form: Int8Form = "cpu" if setting.backend == "cpu" else "tensorrt"
        try:
            require_accuracy(bundle, setting.precision, form)
        except BackendError as error:
            report.left_out.append(f"{setting}. {error}")
        else:
            yield setting


def _score(bundle: Path, setting: Setting, dataset: Path, split: str) -> float:
    options = [dataset, "--split", split, "--bundle", bundle]
    options += ["--backend", setting.backend, "--precision", setting.precision]
    return commands.add_score(options, setting.environment())


def _onboard(minutes: float, cpu_only: bool, report: Report) -> None:
    if not minutes:
        return
    if not reporting.has_networks():
        report.left_out.append("onboarding. It needs the training extra.")
        return
    with report.attempting("onboarding"):
        done = commands.time_onboarding(minutes)
        counts = ", ".join(f"{network} {count}" for network, count in done.samples.items())
        report.paragraphs += [
            "# Onboarding",
            f"{done.samples_a_second:.0f} samples a second for {minutes:g} min on {done.device} "
            f"({counts}).",
        ]
        if "CPU" in done.device and not cpu_only:
            raise BackendError("PyTorch did not use the GPU. Install a build of it for this CUDA.")


if __name__ == "__main__":
    reporting.launch(main)
