"""From boxes, or from earlier poses, to poses: crop, the pose graphs, and refinement."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.crop import CropCamera
from fs6d_edge.core.geometry import angle_between, in_plane
from fs6d_edge.core.graphs import MASK, MOST_CROPS
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.runtime.cropping import aim_at_box, take_crop
from fs6d_edge.runtime.detection import LEAST_SCORE, Detection, detect, promising
from fs6d_edge.runtime.estimate import Estimate, detection_evidence, fit_evidence
from fs6d_edge.runtime.hypotheses import verified_rotations
from fs6d_edge.runtime.outlines import Outlines
from fs6d_edge.runtime.refine import FROM_LAST_FRAME, FROM_POSE, FROM_RETRIEVAL, refine
from fs6d_edge.runtime.stopwatch import Stopwatch

# The two calls that the pipeline makes of a backend: graphs, and the outputs wanted.
TRACKING = (("translation",), ("maps",))
LOCATING = (
    ("translation", "retrieval", "regression", "verification"),
    ("maps", "translation_code", "candidates", "cos_sin", "scores"),
)
_WELL_FRAMED = 0.08
# A fit whose outline is this many crop pixels from the map's is of something else.
_HOPELESS_PX = 3.5

Expected = tuple[int, Array]  # an object's index, and a (3, 4) pose that it is near
Item = TypeVar("Item")


class Pipeline:
    def __init__(self, bundle: Bundle, backend: Backend) -> None:
        self.parts, self.backend, self.stopwatch = bundle.parts, backend, Stopwatch()
        self._detector_scale = bundle.detector_scale
        self.outlines = Outlines(bundle.outlines)
        self._rotations = bundle.codebook.rotations

    def detect(self, rgb: Array, camera: Camera, least_score: float) -> list[Detection]:
        """Every box that scores so much, best first."""
        return detect(self.backend, self._detector_scale, rgb, camera, least_score)

    def boxes(self, rgb: Array, camera: Camera) -> list[Detection]:
        found = promising(self.detect(rgb, camera, LEAST_SCORE))
        self.stopwatch.lap("detector")
        return found

    def find(self, rgb: Array, camera: Camera) -> list[Estimate]:
        return self.locate(rgb, camera, self.boxes(rgb, camera))

    def locate(self, rgb: Array, camera: Camera, detections: Sequence[Detection]) -> list[Estimate]:
        """One estimate for each detection."""
        return [e for batch in _batches(detections) for e in self._locate(rgb, camera, batch)]

    def follow(self, rgb: Array, camera: Camera, expected: Sequence[Expected]) -> list[Estimate]:
        """One estimate for each expected pose, from translation and refine alone."""
        return [
            estimate
            for batch in _batches(expected)
            for estimate in self._reframe(
                rgb, camera, self._look_at(rgb, camera, batch, FROM_LAST_FRAME)
            )
        ]

    def _locate(self, rgb: Array, camera: Camera, boxes: Sequence[Detection]) -> list[Estimate]:
        objects = np.array([d.index for d in boxes], np.int32)
        views = [aim_at_box(camera, d.box) for d in boxes]
        out = self._infer(rgb, camera, views, objects, *LOCATING)
        R = in_plane(out["cos_sin"]) @ self._rotations[objects[:, None], out["candidates"]]
        codes = zip(views, out["translation_code"], strict=True)
        t = np.stack([view.decode_translation(code) for view, code in codes])
        starts = _at(verified_rotations(R, out["scores"]), t)
        estimates = self._fit(out, views, objects, starts, FROM_RETRIEVAL)
        located = []
        for n, found in enumerate(self._reframe(rgb, camera, estimates)):
            back = views[n].R_crop_camera.T
            unrefined, table = back @ starts[n, 0], self.parts[found.index].unit_symmetries
            turn = angle_between(found.P[:, :3] @ table[:, :3, :3], unrefined[:, :3]).min()
            shift = abs(math.hypot(*found.P[:, 3]) - math.hypot(*t[n]))
            more = detection_evidence(boxes[n].score, out["scores"][n].max(), turn, shift)
            evidence = np.concatenate([found.evidence, more])
            located.append(
                replace(found, evidence=evidence, unrefined=unrefined, retrieved=back @ R[n, 0])
            )
        self.stopwatch.lap("refine")
        return located

    def _reframe(self, rgb: Array, camera: Camera, estimates: list[Estimate]) -> list[Estimate]:
        """The maps lean towards the size that the crop suggests, so a poor crop is taken again."""
        poor = {
            n: (e.index, e.P)
            for n, e in enumerate(estimates)
            if e.outline_error < _HOPELESS_PX
            and e.view.offset(CropCamera.from_silhouette(e.outline)) > _WELL_FRAMED
        }
        self.stopwatch.lap("refine")
        again = self._look_at(rgb, camera, list(poor.values()), FROM_POSE) if poor else []
        better = dict(zip(poor, again, strict=True))
        return [better.get(n, estimate) for n, estimate in enumerate(estimates)]

    def _look_at(
        self, rgb: Array, camera: Camera, expected: Sequence[Expected], widths: tuple[float, ...]
    ) -> list[Estimate]:
        objects = np.array([index for index, _ in expected], np.int32)
        P = np.stack([pose for _, pose in expected])
        views = [CropCamera.from_silhouette(rays) for rays in self.outlines.rays(objects, P)]
        out = self._infer(rgb, camera, views, objects, *TRACKING)
        starts = np.stack([view.R_crop_camera for view in views])[:, None] @ P[:, None]
        return self._fit(out, views, objects, starts, widths)

    def _infer(
        self, rgb: Array, camera: Camera, views: list[CropCamera], objects: Array,
        graphs: Sequence[str], wanted: Sequence[str],
    ) -> dict[str, Array]:  # fmt: skip
        crops = np.stack([take_crop(rgb, camera, view) for view in views])
        self.stopwatch.lap("crop")
        out = self.backend.run(graphs, {"crops": crops, "object_index": objects}, wanted)
        self.stopwatch.lap("networks")
        return out

    def _fit(
        self, out: dict[str, Array], views: list[CropCamera], objects: Array, starts: Array,
        widths: tuple[float, ...],
    ) -> list[Estimate]:  # fmt: skip
        focals = np.array([view.focal for view in views])
        symmetries = [self.parts[index].unit_symmetries for index in objects]
        fit = refine(out["maps"], focals, objects, starts, self.outlines, widths, symmetries)
        P = np.stack([view.R_crop_camera.T for view in views]) @ fit.P
        evidence, outlines = fit_evidence(fit), self.outlines.rays(objects, P)
        masks = out["maps"][:, MASK] > 0
        columns = objects.tolist(), P, evidence, outlines, fit.outline_error, views, masks
        self.stopwatch.lap("refine")
        return [Estimate(*row) for row in zip(*columns, strict=True)]


def _at(R: Array, t: Array) -> Array:
    """(b, h, 3, 3) rotations and (b, 3) translations -> (b, h, 3, 4)."""
    return np.concatenate([R, np.broadcast_to(t[:, None, :, None], (*R.shape[:3], 1))], -1)


def _batches(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[start : start + MOST_CROPS] for start in range(0, len(items), MOST_CROPS))
