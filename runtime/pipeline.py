"""From boxes, or from earlier poses, to rated estimates: crop, the pose graphs, and refinement."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.crop import CropCamera
from fs6d_edge.core.geometry import angle_between, in_plane
from fs6d_edge.core.graphs import MASK, MOST_CROPS
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.tables import DetectedConfidence, TrackedConfidence
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.runtime.confidence import rate
from fs6d_edge.runtime.cropping import aim_at_box, take_crop
from fs6d_edge.runtime.detection import LEAST_SCORE, Detection, detect, promising
from fs6d_edge.runtime.estimate import Estimate, Expected, Unrefined, distinct
from fs6d_edge.runtime.evidence import DetectionEvidence, Evidence
from fs6d_edge.runtime.hypotheses import verified_rotations
from fs6d_edge.runtime.matches import Widths
from fs6d_edge.runtime.outlines import Outlines
from fs6d_edge.runtime.poses import Pose, as_pose
from fs6d_edge.runtime.refine import FROM_LAST_FRAME, FROM_POSE, FROM_RETRIEVAL, refine
from fs6d_edge.runtime.stopwatch import Stopwatch
from fs6d_edge.runtime.view import View


class Call(NamedTuple):
    """The graphs that a backend is asked to run on some crops, and the outputs that are wanted."""

    graphs: tuple[str, ...]
    wanted: tuple[str, ...]


TRACKING = Call(graphs=("translation",), wanted=("maps",))
LOCATING = Call(
    graphs=("translation", "retrieval", "regression", "verification"),
    wanted=("maps", "translation_code", "candidates", "cos_sin", "scores"),
)
# A crop that is further than this share of its side from framing its pose is taken again.
_WELL_FRAMED = 0.08
# A fit whose outline is this many crop pixels from the map's is of something else.
_HOPELESS_PX = 3.5

Item = TypeVar("Item")


@dataclass(frozen=True)
class _Batch:
    """Crops of one view, and the networks' outputs for them."""

    objects: Array  # each crop's index in the bundle
    crops: list[CropCamera]
    outputs: dict[str, Array]


class Pipeline:
    """A bundle's stages on one backend. It remembers nothing of a frame but how long it took."""

    def __init__(self, bundle: Bundle, backend: Backend) -> None:
        self.parts = bundle.parts
        self.backend = backend
        self.stopwatch = Stopwatch()
        self.outlines = Outlines(bundle.outlines)
        self._detector_scale = bundle.detector_scale
        self._view_rotations = bundle.codebook.rotations
        self._detected_confidence = bundle.table(DetectedConfidence)
        self._tracked_confidence = bundle.table(TrackedConfidence)
        self._staging = bundle.notes.staging
        self._sigma_gains = bundle.notes.sigma_gains

    def with_own_stopwatch(self) -> "Pipeline":
        """For another camera. All else is shared, and never changes."""
        other = copy.copy(self)
        other.stopwatch = Stopwatch()
        return other

    def find(self, view: View, least_confidence: float) -> list[Estimate]:
        """The instances in a view, most confident first."""
        return distinct(self.locate(view, self.boxes(view)), least_confidence)

    def detect(self, view: View, least_score: float) -> list[Detection]:
        """Every box that scores so much, best first."""
        return detect(self.backend, self._detector_scale, view, least_score)

    def boxes(self, view: View) -> list[Detection]:
        """The boxes that are worth a pose."""
        found = promising(self.detect(view, LEAST_SCORE))
        self.stopwatch.lap("detector")
        return found

    def locate(self, view: View, detections: Sequence[Detection]) -> list[Estimate]:
        """One estimate for each detection."""
        estimates = []
        for batch in _batches(detections):
            estimates += self._locate(view, batch)
        return self._rated(estimates)

    def follow(self, view: View, expected: Sequence[Expected]) -> list[Estimate]:
        """One estimate for each expected pose, from the translation graph and refinement alone."""
        estimates = []
        for batch in _batches(expected):
            estimates += self._reframed(view, self._look_at(view, batch, FROM_LAST_FRAME))
        return self._rated(estimates)

    def as_pose(self, estimate: Estimate, view: View, refined: bool = True) -> Pose:
        """An estimate as users get it. Without `refined`, it is the two branches' own answer."""
        part = self.parts[estimate.index]
        return as_pose(estimate, part, self._sigma_gains[estimate.index], view.camera, refined)

    def _locate(self, view: View, detections: Sequence[Detection]) -> list[Estimate]:
        objects = np.array([detection.index for detection in detections], np.int32)
        crops = [aim_at_box(view.camera, detection.box) for detection in detections]
        batch = self._infer(view, objects, crops, LOCATING)
        scores = batch.outputs["scores"]

        retrieved = self._view_rotations[objects[:, None], batch.outputs["candidates"]]
        candidates = in_plane(batch.outputs["cos_sin"]) @ retrieved
        codes = zip(crops, batch.outputs["translation_code"], strict=True)
        translations = np.stack([crop.decode_translation(code) for crop, code in codes])
        starts = Rigid.from_parts(verified_rotations(candidates, scores), translations[:, None])
        fitted = self._reframed(view, self._fit(batch, starts, FROM_RETRIEVAL))

        located = []
        for row, estimate in enumerate(fitted):
            to_camera = crops[row].R_crop_camera.T
            unrefined = Unrefined(starts[row, 0].turned(to_camera), to_camera @ candidates[row, 0])
            located.append(self._as_detected(estimate, unrefined, detections[row], scores[row]))
        self.stopwatch.lap("refine")
        return located

    def _as_detected(
        self, estimate: Estimate, unrefined: Unrefined, detection: Detection, scores: Array
    ) -> Estimate:
        symmetries = self.parts[estimate.index].unit_symmetries
        look_alikes = estimate.pose.rotation @ symmetries[:, :3, :3]
        shift = math.hypot(*estimate.pose.translation) - math.hypot(*unrefined.pose.translation)
        found = DetectionEvidence(
            box_score=detection.score,
            turn=angle_between(look_alikes, unrefined.pose.rotation).min(),
            shift=abs(shift),
            verification=scores.max(),
        )
        evidence = Evidence(estimate.evidence.fit, found)
        return replace(estimate, evidence=evidence, tracked=False, unrefined=unrefined)

    def _reframed(self, view: View, estimates: list[Estimate]) -> list[Estimate]:
        """The maps lean towards the size that the crop suggests, so a poor crop is taken again."""
        poor = [row for row, estimate in enumerate(estimates) if _is_poorly_framed(estimate)]
        self.stopwatch.lap("refine")
        if not poor:
            return estimates
        expected = [Expected(estimates[row].index, estimates[row].pose) for row in poor]
        better = dict(zip(poor, self._look_at(view, expected, FROM_POSE), strict=True))
        return [better.get(row, estimate) for row, estimate in enumerate(estimates)]

    def _look_at(self, view: View, expected: Sequence[Expected], widths: Widths) -> list[Estimate]:
        objects = np.array([one.object_index for one in expected], np.int32)
        poses = Rigid.stack(one.pose for one in expected)
        crops = [CropCamera.from_silhouette(rays) for rays in self.outlines.rays(objects, poses)]
        batch = self._infer(view, objects, crops, TRACKING)
        starts = poses.turned(np.stack([crop.R_crop_camera for crop in crops]))
        return self._fit(batch, starts[:, None], widths)

    def _infer(self, view: View, objects: Array, crops: list[CropCamera], call: Call) -> _Batch:
        pictures = np.stack([take_crop(view, crop) for crop in crops])
        self.stopwatch.lap("crop")
        feeds = {"crops": pictures, "object_index": objects}
        outputs = self.backend.run(call.graphs, feeds, call.wanted)
        self.stopwatch.lap("networks")
        return _Batch(objects, crops, outputs)

    def _fit(self, batch: _Batch, starts: Rigid, widths: Widths) -> list[Estimate]:
        """`starts` are each crop's hypotheses, in that crop's frame."""
        maps = batch.outputs["maps"]
        focals = np.array([crop.focal for crop in batch.crops])
        symmetries = [self.parts[index].unit_symmetries for index in batch.objects]
        fit = refine(maps, focals, batch.objects, starts, self.outlines, widths, symmetries)
        poses = fit.poses.turned(np.stack([crop.R_crop_camera.T for crop in batch.crops]))
        outlines = self.outlines.rays(batch.objects, poses)
        masks = maps[:, MASK] > 0
        estimates = [
            Estimate(
                index=index,
                pose=poses[row],
                evidence=Evidence(fit.evidence[row]),
                outline=outlines[row],
                crop=batch.crops[row],
                mask=masks[row],
                tracked=True,
            )
            for row, index in enumerate(batch.objects.tolist())
        ]
        self.stopwatch.lap("refine")
        return estimates

    def _rated(self, estimates: list[Estimate]) -> list[Estimate]:
        rated = []
        for estimate in estimates:
            model = self._tracked_confidence if estimate.tracked else self._detected_confidence
            _, far = self._staging[estimate.index].distances
            rated.append(replace(estimate, rating=rate(model, estimate.evidence, far)))
        self.stopwatch.lap("confidence")
        return rated


def _is_poorly_framed(estimate: Estimate) -> bool:
    if not estimate.evidence.fit.outline_error < _HOPELESS_PX:
        return False
    return estimate.crop.offset(CropCamera.from_silhouette(estimate.outline)) > _WELL_FRAMED


def _batches(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[start : start + MOST_CROPS] for start in range(0, len(items), MOST_CROPS))
