"""Whether fine-tuning helped: on the frames that it held out, and for the parts that had none."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BundleError
from fs6d_edge.evaluation import scoring
from fs6d_edge.evaluation.predict import predict
from fs6d_edge.evaluation.self_test import SelfTest
from fs6d_edge.export.precision import on_cpu
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.training.finishing.assembly import self_test
from fs6d_edge.training.options import TRIAL_FRAMES
from fs6d_edge.training.photographs.shots import Shot
from fs6d_edge.training.preparing.subjects import subjects_of
from fs6d_edge.training.results import Score

# The share of their instances that the parts without photographs may lose.
_MOST_SPOILT = 0.05


def score_shots(bundle: Bundle, shots: list[Shot]) -> Score:
    """The mean over the objects of each dataset."""
    pipeline = Pipeline(bundle, on_cpu(bundle, "fp32"))
    # Splits may number their scenes alike, so each is scored apart.
    splits: dict[Path, list[Shot]] = defaultdict(list)
    for shot in shots:
        splits[shot.split_folder].append(shot)
    summaries: list[scoring.Summary] = []
    for split in splits.values():
        frames = [shot.frame for shot in split]
        indices = split[0].indices
        results = predict(pipeline, frames, indices)
        summaries += scoring.score(split[0].dataset, frames, results, list(indices)).values()
    overall = scoring.overall(summaries)
    return Score(overall.add, overall.auc_10cm)


def score_file(path: Path, like: Bundle, shots: list[Shot]) -> Score | None:
    """The score of the bundle at `path`, or None unless it has the same objects as `like`."""
    try:
        bundle = Bundle.load(path)
    except BundleError:
        return None
    same = [part.name for part in bundle.parts] == [part.name for part in like.parts]
    return score_shots(bundle, shots) if same else None


def spoilt(
    before: Bundle, after: SelfTest, tuned: set[int], trial_frames: int = TRIAL_FRAMES
) -> str | None:
    """Says so if the objects that had no photographs do much worse on the self-test's frames."""
    others = [part.name for index, part in enumerate(before.parts) if index not in tuned]
    if not others:
        return None
    pipeline = Pipeline(before, on_cpu(before, "fp32"))
    earlier = self_test(pipeline, subjects_of(before), trial_frames)
    old = np.mean([earlier.record.share_right(name) for name in others])
    new = np.mean([after.record.share_right(name) for name in others])
    if new < old - _MOST_SPOILT:
        return f"the other parts' self-test fell from {old:.0%} to {new:.0%}"
    return None
