"""From the trials of one bundle to the tables of profiling.gpu_check."""

from collections.abc import Iterator, Mapping

from fs6d_edge.cli.common import format_table
from fs6d_edge.export.parity import LIMITS
from fs6d_edge.profiling.gpu_findings import REFERENCE, Findings
from fs6d_edge.profiling.gpu_trial import OBJECT_COUNTS, Setting, Trial
from fs6d_edge.profiling.timing import WHOLE_FRAME
from fs6d_edge.runtime.stopwatch import STAGES

_SUMMARY_COLUMNS = (
    "setting",
    "parity, of its limit",
    f"poses against {REFERENCE}",
    "ADD(-S) %",
    "CUDA graphs",
    "GPU MB",
    "start, s",
)


def tables(findings: Findings) -> Iterator[str]:
    """The summary, the latency of each stage, and every measure of parity."""
    if not findings.trials:
        return
    rows = [_summary_row(findings, setting) for setting in findings.trials]
    yield format_table(_SUMMARY_COLUMNS, rows)
    for workload in OBJECT_COUNTS:
        for mode in ("detecting", "tracking"):
            yield _latency(findings.trials, workload, mode)
    yield _parity(findings.trials)


def _summary_row(findings: Findings, setting: Setting) -> list[str]:
    trial = findings.trials[setting]
    agreement = findings.agreement_of(setting)
    score = findings.scores.get(setting)
    return [
        str(setting),
        f"{max(deviation.share for deviation in trial.parity):.0%}",
        "-" if agreement is None else str(agreement),
        "-" if score is None else f"{score:.2f}",
        str(trial.recorded_calls),
        "-" if trial.gpu_mb is None else f"{trial.gpu_mb:.0f}",
        f"{trial.start_s:.1f}",
    ]


def _latency(trials: Mapping[Setting, Trial], workload: str, mode: str) -> str:
    rows = []
    for setting, trial in trials.items():
        figures = trial.latency[workload][mode]
        numbers = [figures["ms"][stage]["median"] for stage in (*STAGES, WHOLE_FRAME)]
        numbers += [figures["ms"][WHOLE_FRAME]["p95"], figures["poses_a_frame"]]
        rows.append([str(setting), *(f"{number:.2f}" for number in numbers)])
    return format_table([f"{mode} {workload}, ms", *STAGES, "frame", "95%", "poses"], rows)


def _parity(trials: Mapping[Setting, Trial]) -> str:
    """Each graph is run alone for these, so CUDA graphs make no difference."""
    columns = {}
    for setting, trial in trials.items():
        errors = {deviation.measure: deviation.error for deviation in trial.parity}
        columns[f"{setting.backend} {setting.precision}"] = errors
    rows = []
    for measure in next(iter(columns.values())):
        cells = [f"{errors[measure]:.1e}" for errors in columns.values()]
        rows.append([f"{measure}, {LIMITS[measure].unit}", *cells])
    return format_table(["error against PyTorch", *columns], rows)
