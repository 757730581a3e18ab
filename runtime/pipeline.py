"""From boxes to poses: crop, the four pose graphs, and refinement."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.camera import Camera
from fs6d_edge.core.crop import MAP_SIDE, CropCamera, pixel_centres
from fs6d_edge.core.geometry import angle_between, dehomogenise, homogeneous, in_plane
from fs6d_edge.core.graphs import MASK, MOST_CROPS
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.runtime.confidence import gather_evidence
from fs6d_edge.runtime.cropping import aim_at_box, take_crop
from fs6d_edge.runtime.detection import LEAST_SCORE, Detection, detect, promising
from fs6d_edge.runtime.hypotheses import verified_rotations
from fs6d_edge.runtime.outlines import Outlines
from fs6d_edge.runtime.refine import FROM_POSE, FROM_RETRIEVAL, Fit, refine

POSE_GRAPHS = ("retrieval", "regression", "verification", "translation")
_WELL_FRAMED = 0.08
# A fit whose outline is this many crop pixels from the map's is of something else.
_HOPELESS_PX = 3.5


@dataclass(frozen=True)
class Estimate:
    """Poses are (3, 4), from the unit frame to the camera's, in diameters."""

    index: int
    P: Array
    evidence: Array
    unrefined: Array  # the two branches' own answer
    retrieved: Array  # (3, 3) the first candidate's rotation, before verification
    outline: Array  # (n, 3) points of the silhouette in the camera's frame
    view: CropCamera
    mask: Array  # the view's pixels at which the object is visible

    def share_within(self, other: "Estimate") -> float:
        """How much of what this one sees of its object the other sees as its own."""
        points = homogeneous(pixel_centres(MAP_SIDE)[::2, ::2][self.mask[::2, ::2]])
        rays = (points * [1, 1, self.view.focal]) @ self.view.R_crop_camera
        x, y = np.rint(dehomogenise(rays @ other.view.as_matrix(MAP_SIDE).T)).astype(int).T
        inside = (np.minimum(x, y) >= 0) & (np.maximum(x, y) < MAP_SIDE)
        return float(other.mask[y[inside], x[inside]].sum() / len(x)) if len(x) else 1.0


class Pipeline:
    def __init__(self, bundle: Bundle, backend: Backend) -> None:
        self.parts, self.backend = bundle.parts, backend
        self.outlines = Outlines(bundle.arrays("outlines"))
        self._rotations = bundle.arrays("codebook")["rotations"]

    def find(self, rgb: Array, camera: Camera) -> list[Estimate]:
        return self.locate(rgb, camera, promising(detect(self.backend, rgb, LEAST_SCORE)))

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
        ranked = verified_rotations(R, out["scores"])
        t = np.broadcast_to(out["t"][:, None, :, None], (*ranked.shape[:3], 1))
        starts = np.concatenate([ranked, t], -1)
        fit = self._refine(out, views, objects, starts, FROM_RETRIEVAL)
        back = _to_camera(views)
        unrefined, retrieved, P = back @ starts[:, 0], back @ R[:, 0], back @ fit.P

        # The maps lean towards the size that the crop suggests, so a poor box gets a second look.
        framed = [CropCamera.from_silhouette(rays) for rays in self.outlines.rays(objects, P)]
        offsets = np.array([a.offset(b) for a, b in zip(views, framed, strict=True)])
        again = np.flatnonzero((offsets > _WELL_FRAMED) & (fit.outline_error < _HOPELESS_PX))
        depths, masks = out["t"][:, 2], out["maps"][:, MASK] > 0
        if len(again):
            views = [framed[n] if n in again else view for n, view in enumerate(views)]
            moved = [views[n] for n in again]
            back = _to_camera(moved)
            closer = self._look(rgb, camera, moved, objects[again], ("translation",))
            starts = (back.swapaxes(1, 2) @ P[again])[:, None]
            second = self._refine(closer, moved, objects[again], starts, FROM_POSE)
            P[again], depths[again] = back @ second.P, closer["t"][:, 2]
            fit, masks[again] = fit.with_rows(again, second), closer["maps"][:, MASK] > 0
        gap = depths - fit.P[:, 2, 3]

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
            views,
            masks,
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
