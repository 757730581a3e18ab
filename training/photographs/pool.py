"""Labelled photographs, cut down to what training needs, and streamed if there are many."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import PADDING, CropCamera
from fs6d_edge.core.detection_frame import DetectorScale, shrink
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.geometry import dehomogenise, look_along
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.meshes.bank import silhouette_rim
from fs6d_edge.meshes.rasteriser import Rasteriser
from fs6d_edge.synthesis.subject import Subject
from fs6d_edge.synthesis.tracing.layout import TILE_PADDING
from fs6d_edge.synthesis.tracing.tiles import TILE_SIDE
from fs6d_edge.training.photographs.shots import Shot

# Masks are rendered from the labels, so they are wrong where something hides the object.
_LEAST_VISIBLE = 0.8
_LEAST_SIZE_PX = 8
# So many frames, and so many instances, are in memory at once, unless the frames pass these bytes.
HELD = 800
_MOST_FRAME_BYTES = 600e6


@dataclass(frozen=True)
class Instance:
    """A labelled part, in its own diameters."""

    part: int
    R: Array
    t: Array
    visible: float
    rim: Array  # (n, 3) rays to the extremes of its silhouette


@dataclass(frozen=True)
class Cutout:
    """One instance as a tile's camera sees it."""

    instance: Instance  # in that camera's frame
    focal_px: float
    pixels: Array  # RGB, then whether the photograph reaches there
    gbuffer: Array
    on_board: bool


@dataclass(frozen=True)
class LabelledFrame:
    """A photograph at the detector's size."""

    pixels: Array
    K: Array
    instances: list[Instance]
    labelled: list[int]  # the parts whose instances are all in `instances`
    on_board: bool


class Photographs:
    """Random instances and frames from `shots`."""

    def __init__(self, shots: list[Shot], subjects: list[Subject], scale: DetectorScale) -> None:
        self.shots = shots
        self._subjects = subjects
        self._scale = scale
        self._objects = set().union(*(shot.objects for shot in shots))
        self._rasterisers = {index: Rasteriser(subjects[index].mesh) for index in self._objects}
        self._cutouts = deque[Cutout](maxlen=HELD)
        self._frames = deque[LabelledFrame]()
        self._streamed = False
        frame_bytes = 0
        for index in np.random.default_rng(0).permutation(len(shots)):
            is_full = max(len(self._cutouts), len(self._frames)) == HELD
            if is_full or frame_bytes > _MOST_FRAME_BYTES:
                self._streamed = True
                self._frames = deque(self._frames, maxlen=len(self._frames))
                break
            self._load(shots[index])
            frame_bytes += self._frames[-1].pixels.nbytes
        if not self._cutouts:
            raise InputError(
                "No labelled instance is in clear view. Check the labels, or give other frames."
            )

    @property
    def weight(self) -> float:
        """From 0 to 1: how much of training they should be.

        A handful would be learnt by heart, and the objects that have none must keep their share.
        """
        count = len(self.shots)
        objects = len(self._objects)
        return count / (count + 40 * objects) * (objects / len(self._subjects)) ** 0.5

    def cutout(self, rng: np.random.Generator) -> Cutout:
        self._stream(rng, len(self._frames[-1].instances))
        return self._cutouts[rng.integers(len(self._cutouts))]

    def frame(self, rng: np.random.Generator) -> LabelledFrame:
        self._stream(rng, 1)
        return self._frames[rng.integers(len(self._frames))]

    def _stream(self, rng: np.random.Generator, pictures_a_shot: int) -> None:
        if self._streamed and rng.random() * pictures_a_shot < 1:
            self._load(self.shots[rng.integers(len(self.shots))])

    def _load(self, shot: Shot) -> None:
        rgb = shot.frame.read()
        camera = shot.frame.camera
        instances = self._instances(shot)
        for instance in instances:
            if _is_in_clear_view(instance, camera.K, rgb.shape):
                self._cutouts.append(self._cut_out(instance, rgb, camera.K, shot.on_board))
        small = self._scale.reduce(rgb, camera.focal_px)
        K = _resizing(rgb.shape, small.shape) @ camera.K
        self._frames.append(LabelledFrame(small, K, instances, sorted(shot.objects), shot.on_board))

    def _instances(self, shot: Shot) -> list[Instance]:
        instances = []
        for truth in shot.frame.truths:
            index = shot.indices.get(truth.bop_id, -1)
            if index not in self._objects:
                continue
            pose = self._subjects[index].part.as_unit_pose(truth.pose)
            R = pose.rotation
            t = pose.translation
            if not t[2] > 0.9:
                raise InputError(
                    f"The label of {shot.frame.path} puts the camera inside the object. "
                    "Give cam_t_m2c in mm."
                )
            turn = look_along(t)
            rim = silhouette_rim(self._rasterisers[index], turn @ R, float(np.linalg.norm(t)))
            instances.append(Instance(index, R, t, truth.visible, rim @ turn))
        return instances

    def _cut_out(self, instance: Instance, rgb: Array, K: Array, on_board: bool) -> Cutout:
        aimed = CropCamera.from_silhouette(instance.rim)
        turn = aimed.R_crop_camera
        focal = aimed.focal * PADDING / TILE_PADDING
        tile_K = CropCamera(np.eye(3), focal).as_matrix(TILE_SIDE)
        focal_px = float(tile_K[0, 0])
        # A near part's frame is reduced first, since a warp does not average.
        scale = min(1.0, 1.4 * focal_px / K[0, 0])
        small = shrink(rgb, round(rgb.shape[1] * scale), round(rgb.shape[0] * scale))
        to_tile = tile_K @ turn @ np.linalg.inv(_resizing(rgb.shape, small.shape) @ K)
        opaque = cv2.cvtColor(small, cv2.COLOR_RGB2RGBA)
        pixels = cv2.warpPerspective(opaque, to_tile, (TILE_SIDE, TILE_SIDE))
        R = turn @ instance.R
        t = turn @ instance.t
        gbuffer = self._rasterisers[instance.part].gbuffer(
            Rigid.from_parts(R, t), tile_K, TILE_SIDE
        )
        turned = Instance(instance.part, R, t, instance.visible, instance.rim @ turn.T)
        return Cutout(turned, focal_px, pixels, gbuffer, on_board)


def _is_in_clear_view(instance: Instance, K: Array, shape: tuple[int, ...]) -> bool:
    rim = dehomogenise(instance.rim @ K.T)
    centre = (rim.min(0) + rim.max(0)) / 2
    is_inside = bool((centre >= 0).all() and (centre < shape[1::-1]).all())
    is_large = np.ptp(rim, axis=0).max() >= _LEAST_SIZE_PX
    return instance.visible >= _LEAST_VISIBLE and is_inside and is_large


def _resizing(before: tuple[int, ...], after: tuple[int, ...]) -> Array:
    across = after[1] / before[1]
    down = after[0] / before[0]
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
