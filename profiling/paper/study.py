"""A dataset, and the accuracy of a bundle on it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fs6d_edge.backends import open_backend
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.evaluation import bop, scoring
from fs6d_edge.evaluation.part_matching import match_parts
from fs6d_edge.evaluation.predict import predict
from fs6d_edge.evaluation.results import Result
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.runtime.pipeline import Pipeline

# What one point of an experiment gave, by title. The paper has no figure for some.
Measures = dict[str, float | None]


@dataclass(eq=False)
class Study:
    """What every experiment starts from."""

    dataset: Path
    rendered: Bundle  # trained on renders alone
    tuned: Bundle
    minutes: float  # for each run of an experiment that trains
    folder: Path  # for results and checkpoints, so that it can be resumed

    @cached_property
    def images(self) -> list[bop.DatasetImage]:
        """Those that bundles are scored on."""
        split = "val" if (self.dataset / "val").is_dir() else "test"
        return bop.read_split(self.dataset, split)

    @cached_property
    def indices(self) -> dict[int, int]:
        """The bundles' index for each of the dataset's objects."""
        return match_parts(self.rendered.parts, self.dataset, self.images)

    def results(
        self, bundle: Bundle, backend: Backend | None = None, refine: bool = True
    ) -> list[Result]:
        """Each target's best pose, from the detector's boxes."""
        pipeline = Pipeline(bundle, backend or open_backend(bundle))
        return predict(pipeline, self.images, self.indices, "detector", refine)

    def percent_right(self, results: list[Result]) -> float:
        """By ADD(-S), as the mean over objects."""
        summaries = scoring.score(self.dataset, self.images, results, list(self.indices))
        return 100 * scoring.overall(list(summaries.values())).add

    def accuracy(self, bundle: Bundle) -> Measures:
        """With refinement, and without."""
        return {
            "ADD(-S), %": self.percent_right(self.results(bundle)),
            "ADD(-S) unrefined, %": self.percent_right(self.results(bundle, refine=False)),
        }
