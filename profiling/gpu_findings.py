"""From the trials of one bundle to what failed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from fs6d_edge.core.graphs import Precision
from fs6d_edge.core.parts import Part
from fs6d_edge.export.accuracy_check import MOST_CHANGE, MOST_LOSS
from fs6d_edge.profiling.agreement import Agreement, agreement
from fs6d_edge.profiling.gpu_trial import OBJECT_COUNTS, Setting, Trial
from fs6d_edge.profiling.timing import WHOLE_FRAME

# What poses and scores are compared with.
REFERENCE = Setting("cpu", "fp32")
_LEAST_AGREEMENT: dict[Precision, Agreement] = {
    "fp32": Agreement(shared=0.95, shift=0.002, degrees=0.2),
    "fp16": Agreement(shared=0.95, shift=0.005, degrees=0.5),
    "int8": Agreement(shared=0.8, shift=MOST_CHANGE, degrees=2.0),
}
# A frame in which a smaller share of the objects is found is quick, and shows nothing.
_LEAST_FOUND = 0.75
# In points of ADD(-S).
_MOST_SCORE_CHANGE = {"fp32": 0.5, "fp16": 0.5, "int8": MOST_LOSS}


@dataclass
class Findings:
    """All that was measured of one bundle."""

    parts: Sequence[Part]
    trials: dict[Setting, Trial] = field(default_factory=dict)
    scores: dict[Setting, float] = field(default_factory=dict)  # ADD(-S) on a dataset, in percent

    def agreement_of(self, setting: Setting) -> Agreement | None:
        """With the poses of REFERENCE. None if there is nothing to compare."""
        if REFERENCE not in self.trials or setting == REFERENCE:
            return None
        return agreement(self.trials[setting].poses, self.trials[REFERENCE].poses, self.parts)

    def failures(self) -> Iterator[str]:
        """Each way in which a setting that ran fell short."""
        for setting, trial in self.trials.items():
            if setting.cuda_graphs and (trial.why_not_recording or not trial.recorded_calls):
                yield f"{setting}: CUDA graphs did not record. {trial.why_not_recording or ''}"
            found = self.agreement_of(setting)
            least = _LEAST_AGREEMENT[setting.precision]
            if found and not found.is_within(least):
                yield (
                    f"{setting}: poses differ from the CPU's: {found}, "
                    f"where the limits are {least}."
                )
        for setting, score in self.scores.items():
            expected = self.scores.get(REFERENCE, score)
            most = _MOST_SCORE_CHANGE[setting.precision]
            if abs(score - expected) > most:
                yield (
                    f"{setting}: ADD(-S) is {score:.2f}, over {most} from the CPU's {expected:.2f}."
                )

    def slowness(self, most_ms: tuple[float, float]) -> Iterator[str]:
        """Each workload on which even the fastest setting takes longer to detect than allowed."""
        for (workload, count), most in zip(OBJECT_COUNTS.items(), most_ms, strict=True):
            runs = [trial.latency[workload]["detecting"] for trial in self.trials.values()]
            complete = [run for run in runs if run["poses_a_frame"] >= _LEAST_FOUND * count]
            best = min((run["ms"][WHOLE_FRAME]["median"] for run in complete), default=None)
            if best is None:
                yield f"{workload}: No setting finds enough poses for its time to count."
            elif best > most:
                yield f"{workload}: A frame takes {best:.2f} ms at best, over {most}."
