"""From boxes to poses: crop, the four pose graphs, and refinement."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.camera import Camera
from fs6d_edge.core.crop import CropCamera
from fs6d_edge.core.geometry import angle_between, in_plane
from fs6d_edge.core.graphs import MOST_CROPS
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.runtime.confidence import gather_evidence
from fs6d_edge.runtime.cropping import aim_at_box, take_crop
from fs6d_edge.runtime.detection import Detection, detect
from fs6d_edge.runtime.outlines import Outlines
from fs6d_edge.runtime.refine import FROM_POSE, FROM_RETRIEVAL, Fit, refine

POSE_GRAPHS = ("retrieval", "regression", "verification", "translation")
LEAST_SCORE = 0.25
_HYPOTHESES = 3
# The regressed depth's share of the final one.
_REGRESSED_SHARE = 0.2


@dataclass(frozen=True)
class Estimate:
    """Poses are (3, 4), from the unit frame to the camera's, in diameters."""

    index: int
    P: Array
    evidence: Array
    unrefined: Array  # the two branches' own answer
    retrieved: Array  # (3, 3) the first candidate's rotation, before verification
    outline: Array  # (n, 3) points of the silhouette in the camera's frame


class Pipeline:
    def __init__(self, bundle: Bundle, backend: Backend) -> None:
        self.parts, self.backend = bundle.parts, backend
        self.outlines = Outlines(bundle.arrays("outlines"))
        self._rotations = bundle.arrays("codebook")["rotations"]

    def find(
        self, rgb: Array, camera: Camera, least_score: float = LEAST_SCORE, most: int | None = None
    ) -> list[Estimate]:
        return self.locate(rgb, camera, detect(self.backend, rgb, least_score)[:most])

    def locate(self, rgb: Array, camera: Camera, detections: Sequence[Detection]) -> list[Estimate]:
        """One estimate for each detection."""
        return [
            estimate
            for start in range(0, len(detections), MOST_CROPS)
            for estimate in self._locate_batch(rgb, camera, detections[start : start + MOST_CROPS])
        ]

    def _locate_batch(
        self, rgb: Array, camera: Camera, detections: Sequence[Detection]
    ) -> list[Estimate]:
        objects = np.array([d.index for d in detections], np.int32)
        views = [aim_at_box(camera, d.box) for d in detections]
        out = self._look(
            rgb, camera, views, objects, POSE_GRAPHS, "candidates", "cos_sin", "scores"
        )
        R = in_plane(out["cos_sin"]) @ self._rotations[objects[:, None], out["candidates"]]
        ranked = R[np.arange(len(R))[:, None], np.argsort(-out["scores"])[:, :_HYPOTHESES]]
        t = np.broadcast_to(out["t"][:, None, :, None], (*ranked.shape[:3], 1))
        starts = np.concatenate([ranked, t], -1)
        first = self._refine(out, views, objects, starts, FROM_RETRIEVAL)
        back = _to_camera(views)
        unrefined, retrieved, P = back @ starts[:, 0], back @ R[:, 0], back @ first.P

        # A second look, framed by the first pose: the networks are most exact on a centred crop.
        views = [CropCamera.from_silhouette(rays) for rays in self.outlines.rays(objects, P)]
        back = _to_camera(views)
        out2 = self._look(rgb, camera, views, objects, ("translation",))
        fit = self._refine(out2, views, objects, (back.swapaxes(1, 2) @ P)[:, None], FROM_POSE)
        P = back @ fit.P
        gap = out2["t"][:, 2] - fit.P[:, 2, 3]
        P[:, :, 3] *= (1 + _REGRESSED_SHARE * gap / fit.P[:, 2, 3])[:, None]

        turn = [
            angle_between(
                pose[:, :3] @ self.parts[index].unit_symmetries[:, :3, :3], start[:, :3]
            ).min()
            for index, pose, start in zip(objects, P, unrefined, strict=True)
        ]
        scores = np.array([d.score for d in detections])
        evidence = gather_evidence(fit, scores, out["scores"].max(1), np.array(turn), np.abs(gap))
        columns = (
            objects.tolist(),
            P,
            evidence,
            unrefined,
            retrieved,
            self.outlines.rays(objects, P),
        )
        return [Estimate(*row) for row in zip(*columns, strict=True)]

    def _look(
        self,
        rgb: Array,
        camera: Camera,
        views: list[CropCamera],
        objects: Array,
        graphs: Sequence[str],
        *wanted: str,
    ) -> dict[str, Array]:
        feeds = {
            "crops": np.stack([take_crop(rgb, camera, v) for v in views]),
            "object_index": objects,
        }
        out = self.backend.run(graphs, feeds, ("maps", "translation_code", *wanted))
        codes = zip(views, out["translation_code"], strict=True)
        return out | {"t": np.stack([view.decode_translation(code) for view, code in codes])}

    def _refine(
        self,
        out: dict[str, Array],
        views: list[CropCamera],
        objects: Array,
        starts: Array,
        widths: tuple[float, ...],
    ) -> Fit:
        focals = np.array([view.focal for view in views])
        symmetries = [self.parts[index].unit_symmetries for index in objects]
        return refine(out["maps"], focals, objects, starts, self.outlines, widths, symmetries)


def _to_camera(views: list[CropCamera]) -> Array:
    return np.stack([view.R_crop_camera.T for view in views])
