"""From the trials of one bundle to tables, and to what failed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from fs6d_edge.cli.common import format_table
from fs6d_edge.core.graphs import Precision
from fs6d_edge.core.parts import Part
from fs6d_edge.export.accuracy_check import MOST_CHANGE, MOST_LOSS
from fs6d_edge.export.parity import LIMITS
from fs6d_edge.profiling.agreement import Agreement, agreement
from fs6d_edge.profiling.gpu_trial import OBJECT_COUNTS, Setting, Trial
from fs6d_edge.runtime.stopwatch import STAGES

# What poses and scores are compared with.
REFERENCE = Setting("cpu", "fp32")
_LEAST_AGREEMENT: dict[Precision, Agreement] = {
    "fp32": Agreement(shared=0.95, shift=0.002, degrees=0.2),
    "fp16": Agreement(shared=0.95, shift=0.005, degrees=0.5),
    "int8": Agreement(shared=0.8, shift=MOST_CHANGE, degrees=2.0),
}
_LEAST_FOUND = 0.75
# In points of ADD(-S).
_MOST_SCORE_CHANGE = {"fp32": 0.5, "fp16": 0.5, "int8": MOST_LOSS}


@dataclass
class Findings:
    """All that was measured of one bundle."""

    parts: Sequence[Part]
    trials: dict[Setting, Trial] = field(default_factory=dict)
    scores: dict[Setting, float] = field(default_factory=dict)  # ADD(-S) on a dataset, in percent

    def failures(self) -> Iterator[str]:
        """Each way in which a setting that ran fell short."""
        for setting, trial in self.trials.items():
            if setting.cuda_graphs and (trial.why_not_recording or not trial.recorded_calls):
                yield f"{setting}: CUDA graphs did not record. {trial.why_not_recording or ''}"
            found = self._agreement(setting)
            least = _LEAST_AGREEMENT[setting.precision]
            if found and not (
                found.shared >= least.shared
                and found.shift <= least.shift
                and found.degrees <= least.degrees
            ):
                yield (
                    f"{setting}: poses differ from the CPU's: {_describe(found)}, "
                    f"where the limits are {_describe(least)}."
                )
        for setting, score in self.scores.items():
            expected = self.scores.get(REFERENCE, score)
            if abs(score - expected) > (most := _MOST_SCORE_CHANGE[setting.precision]):
                yield (
                    f"{setting}: ADD(-S) is {score:.2f}, over {most} from the CPU's {expected:.2f}."
                )

    def slowness(self, most_ms: tuple[float, float]) -> Iterator[str]:
        """Each workload on which even the fastest setting takes longer to detect than allowed."""
        for (workload, count), most in zip(OBJECT_COUNTS.items(), most_ms, strict=True):
            runs = [trial.latency[workload]["detecting"] for trial in self.trials.values()]
            # A frame in which little is found is quick, and shows nothing.
            complete = [run for run in runs if run["poses_a_frame"] >= _LEAST_FOUND * count]
            best = min((run["ms"]["whole frame"]["median"] for run in complete), default=None)
            if best is None:
                yield f"{workload}: No setting finds enough poses for its time to count."
            elif best > most:
                yield f"{workload}: A frame takes {best:.2f} ms at best, over {most}."

    def tables(self) -> Iterator[str]:
        """The summary, the latency of each stage, and every measure of parity."""
        if not self.trials:
            return
        yield self._summary()
        for workload in OBJECT_COUNTS:
            for mode in ("detecting", "tracking"):
                yield _latency(self.trials, workload, mode)
        yield _parity(self.trials)

    def _agreement(self, setting: Setting) -> Agreement | None:
        if REFERENCE not in self.trials or setting == REFERENCE:
            return None
        return agreement(self.trials[setting].poses, self.trials[REFERENCE].poses, self.parts)

    def _summary(self) -> str:
        rows = []
        for setting, trial in self.trials.items():
            found = self._agreement(setting)
            rows.append(
                [
                    str(setting),
                    f"{max(deviation.share for deviation in trial.parity):.0%}",
                    _describe(found) if found else "-",
                    f"{self.scores[setting]:.2f}" if setting in self.scores else "-",
                    str(trial.recorded_calls),
                    "-" if trial.gpu_mb is None else f"{trial.gpu_mb:.0f}",
                    f"{trial.start_s:.1f}",
                ]
            )
        columns = [
            "setting",
            "parity, of its limit",
            f"poses against {REFERENCE}",
            "ADD(-S) %",
            "CUDA graphs",
            "GPU MB",
            "start, s",
        ]
        return format_table(columns, rows)


def _describe(found: Agreement) -> str:
    return f"{found.shared:.0%} shared, {found.shift:.4f} diameter, {found.degrees:.2f} deg"


def _latency(trials: Mapping[Setting, Trial], workload: str, mode: str) -> str:
    rows = []
    for setting, trial in trials.items():
        figures = trial.latency[workload][mode]
        numbers = [figures["ms"][stage]["median"] for stage in (*STAGES, "whole frame")]
        numbers += [figures["ms"]["whole frame"]["p95"], figures["poses_a_frame"]]
        rows.append([str(setting), *(f"{number:.2f}" for number in numbers)])
    return format_table([f"{mode} {workload}, ms", *STAGES, "frame", "95%", "poses"], rows)


def _parity(trials: Mapping[Setting, Trial]) -> str:
    """Each graph is run alone for these, so CUDA graphs make no difference."""
    errors = {
        f"{setting.backend} {setting.precision}": {d.measure: d.error for d in trial.parity}
        for setting, trial in trials.items()
    }
    rows = (
        [f"{measure}, {LIMITS[measure].unit}", *(f"{e[measure]:.1e}" for e in errors.values())]
        for measure in next(iter(errors.values()))
    )
    return format_table(["error against PyTorch", *errors], rows)
