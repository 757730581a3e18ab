"""What onboarding and fine-tuning give back."""

from dataclasses import dataclass
from pathlib import Path

from fs6d_edge.core.notes import SelfTestRecord


@dataclass(frozen=True)
class WrittenBundle:
    """A bundle that passed its self-test, and is now a file."""

    path: Path
    page: Path  # the self-test as HTML, with pictures of its worst cases
    self_test: SelfTestRecord


@dataclass(frozen=True, order=True)
class Score:
    """Two of `fs6d-edge eval`'s figures, from 0 to 1. The second settles a tie in the first."""

    add: float
    auc_10cm: float

    def __str__(self) -> str:
        return f"ADD(-S) {self.add:.1%}, AUC to 10 cm {self.auc_10cm:.1%}"


@dataclass(frozen=True)
class Comparison:
    """A bundle's scores on the same photographs, before and after fine-tuning."""

    before: Score
    after: Score
    frames: int
    held_out: bool  # if not, the frames were trained on, and `after` flatters


@dataclass(frozen=True)
class TunedBundle(WrittenBundle):
    """A fine-tuned bundle, which scores no worse than the one that it came from."""

    scores: Comparison
