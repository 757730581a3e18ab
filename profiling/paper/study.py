"""A dataset, and the measurements that the experiments make of a bundle on it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from fs6d_edge.backends import open_backend
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.geometry import angle_between, in_plane, in_plane_between, look_along, unit
from fs6d_edge.evaluation import bop, scoring
from fs6d_edge.evaluation.predict import BoxSource, best_estimates, predict
from fs6d_edge.evaluation.results import Result
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.runtime.cropping import take_crop
from fs6d_edge.runtime.pipeline import Pipeline

Row = dict[str, float | None]
ANGLES = ("viewpoint, first candidate", "viewpoint", "in-plane", "in-plane, true viewpoint")


@dataclass(eq=False)
class Study:
    dataset: Path
    rendered: Bundle  # trained on renders alone
    tuned: Bundle
    minutes: float  # for each run of an experiment that trains
    folder: Path

    @cached_property
    def frames(self) -> list[bop.DatasetImage]:
        return bop.read_split(self.dataset, "val" if (self.dataset / "val").is_dir() else "test")

    @cached_property
    def indices(self) -> dict[int, int]:
        return bop.match_parts(self.rendered.parts, self.dataset, self.frames)

    def results(
        self, bundle: Bundle, backend: Backend | None = None, refine: bool = True
    ) -> list[Result]:
        pipeline = Pipeline(bundle, backend or open_backend(bundle))
        return predict(pipeline, self.frames, self.indices, "detector", refine)

    def add(self, results: list[Result]) -> float:
        scores = scoring.score(self.dataset, self.frames, results, list(self.indices))
        return 100 * scoring.overall(list(scores.values())).add

    def accuracy(self, bundle: Bundle) -> Row:
        return {
            "ADD(-S), %": self.add(self.results(bundle)),
            "ADD(-S) unrefined, %": self.add(self.results(bundle, refine=False)),
        }

    def angles(self, bundle: Bundle, boxes: BoxSource = "detector") -> dict[str, Array]:
        """The rotation branch's errors in degrees, for each of ANGLES. A miss is infinite."""
        backend, book = open_backend(bundle, "cpu"), bundle.codebook.tensors()
        found = best_estimates(Pipeline(bundle, backend), self.frames, self.indices, boxes)
        rows = []
        for frame, view, bop_id, estimate, _ in found:
            part = bundle.parts[estimate.index]
            assert estimate.unrefined is not None
            poses = [part.as_unit_pose(one.pose) for one in frame.truths if one.bop_id == bop_id]
            centre = estimate.pose.translation
            truth = min(poses, key=lambda pose: float(np.linalg.norm(pose.translation - centre)))
            R = truth.rotation
            t = truth.translation
            truths = look_along(t) @ R @ part.unit_symmetries[:, :3, :3]
            first = look_along(t) @ estimate.unrefined.retrieved
            best = look_along(t) @ estimate.unrefined.pose.rotation
            crop = take_crop(view, estimate.crop)
            told = _from_true_view(backend, book, estimate.index, crop, unit(t) @ R)
            told = look_along(t) @ estimate.crop.R_crop_camera.T @ told
            rows.append(
                [
                    *(_errors(M, truths)[0] for M in (first, best)),
                    *(_errors(M, truths)[1] for M in (best, told)),
                ]
            )
        targets = sum(n for f in self.frames for i, n in f.targets.items() if i in self.indices)
        rows += [[np.inf] * len(ANGLES)] * (targets - len(rows))
        return dict(zip(ANGLES, np.degrees(rows).T, strict=True))


def within(degrees: Array, threshold: float = 10.0) -> float:
    return 100 * float((degrees < threshold).mean())


def _errors(R: Array, truths: Array) -> tuple[float, float]:
    """Of viewpoint, and of the turn in the image plane, against the nearest look-alike."""
    truth = truths[angle_between(truths, R).argmin()]
    cos, sin = in_plane_between(truth, R)
    return float(np.arccos((truths[:, 2] @ R[2]).max().clip(-1, 1))), abs(
        float(np.arctan2(sin, cos))
    )


def _from_true_view(
    backend: Backend, book: dict[str, Array], index: int, crop: Array, direction: Array
) -> Array:
    """The rotation that regression gives from the codebook's view nearest to the true one."""
    view = (book["rotations"][index, :, 2] @ direction).argmax()
    codes, basis, mean = (
        book[f"codebook_{n}"][index].astype(np.float32) for n in ("codes", "basis", "mean")
    )
    feeds = {"crops": crop[None], "object_index": np.array([index], np.int32)}
    maps = backend.run(("retrieval",), feeds, ("query_map", "template_maps"))
    maps["template_maps"][:] = (codes[view] @ basis + mean).reshape(maps["query_map"].shape)
    cos_sin = backend.run(("regression",), maps, ("cos_sin",))["cos_sin"][0, 0]
    return in_plane(cos_sin) @ book["rotations"][index, view]
