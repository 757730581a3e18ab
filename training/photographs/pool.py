"""Labelled photographs, cut down to what training needs, and streamed if there are many."""

from collections import deque
from dataclasses import dataclass, replace

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import PADDING, CropCamera
from fs6d_edge.core.detection_frame import DetectorScale
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.geometry import dehomogenise, look_along
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.shrinking import shrink
from fs6d_edge.meshes.bank import silhouette_rim
from fs6d_edge.meshes.rasteriser import Rasteriser
from fs6d_edge.synthesis.subject import Subject
from fs6d_edge.synthesis.tracing.layout import TILE_PADDING
from fs6d_edge.synthesis.tracing.tiles import TILE_SIDE
from fs6d_edge.training.photographs.shots import Shot, objects_in

# Masks are rendered from the labels, so they are wrong where something hides the object.
_LEAST_VISIBLE = 0.8
_LEAST_SIZE_PX = 8
# So many frames, and so many instances, are in memory at once, unless the frames pass these bytes.
HELD = 800
_MOST_FRAME_BYTES = 600e6
# With so many frames of each object, photographs have half of their greatest weight.
_HALF_WEIGHT_FRAMES = 40
# In diameters. No camera is so near, so such a label's translation is in the wrong unit.
_LEAST_DEPTH = 0.9
# A warp does not average, so a frame that it would shrink by more than this is reduced first.
_MOST_WARP_SHRINK = 1.4


@dataclass(frozen=True)
class Instance:
    """A labelled part."""

    part: int
    pose: Rigid  # from the unit frame to the camera's, in diameters
    visible: float
    rim: Array  # (n, 3) rays to the extremes of its silhouette


@dataclass(frozen=True)
class Cutout:
    """One instance as a tile's camera sees it."""

    instance: Instance  # in that camera's frame
    focal_px: float
    pixels: Array  # RGB, then whether the photograph reaches there
    gbuffer: Array  # rendered from the label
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
        self._objects = objects_in(shots)
        self._rasterisers = {index: Rasteriser(subjects[index].mesh) for index in self._objects}
        self._cutouts = deque[Cutout](maxlen=HELD)
        self._frames = deque[LabelledFrame]()
        self._streamed = False
        self._fill()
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
        plenty = count / (count + _HALF_WEIGHT_FRAMES * objects)
        share_photographed = objects / len(self._subjects)
        return plenty * share_photographed**0.5

    def cutout(self, rng: np.random.Generator) -> Cutout:
        """An instance in clear view, for the translation network."""
        self._stream(rng, len(self._frames[-1].instances))
        return self._cutouts[rng.integers(len(self._cutouts))]

    def frame(self, rng: np.random.Generator) -> LabelledFrame:
        """A whole frame, for the detector."""
        self._stream(rng, 1)
        return self._frames[rng.integers(len(self._frames))]

    def _fill(self) -> None:
        """Load shots at random until the pool is full. From then on, new ones push out the old."""
        frame_bytes = 0
        for index in np.random.default_rng(0).permutation(len(self.shots)):
            is_full = max(len(self._cutouts), len(self._frames)) == HELD
            if is_full or frame_bytes > _MOST_FRAME_BYTES:
                self._streamed = True
                self._frames = deque(self._frames, maxlen=len(self._frames))
                return
            self._load(self.shots[index])
            frame_bytes += self._frames[-1].pixels.nbytes

    def _stream(self, rng: np.random.Generator, pictures_a_shot: int) -> None:
        """If not all shots are in memory, load them about as fast as their pictures are used."""
        if self._streamed and rng.random() * pictures_a_shot < 1:
            self._load(self.shots[rng.integers(len(self.shots))])

    def _load(self, shot: Shot) -> None:
        rgb = shot.frame.read()
        camera = shot.frame.camera
        instances = self._instances(shot)
        for instance in instances:
            if _is_in_clear_view(instance, camera.K, rgb):
                self._cutouts.append(self._cut_out(instance, rgb, camera.K, shot.on_board))
        small = self._scale.reduce(rgb, camera.focal_px)
        K = _resizing(rgb, small) @ camera.K
        self._frames.append(LabelledFrame(small, K, instances, sorted(shot.objects), shot.on_board))

    def _instances(self, shot: Shot) -> list[Instance]:
        instances = []
        for truth in shot.frame.truths:
            index = shot.indices.get(truth.bop_id)
            if index is None or index not in self._objects:
                continue
            pose = self._subjects[index].part.as_unit_pose(truth.pose)
            _, _, depth = pose.translation
            if not depth > _LEAST_DEPTH:
                raise InputError(
                    f"The label of {shot.frame.path} puts the camera inside the object. "
                    "Give cam_t_m2c in mm."
                )
            instances.append(Instance(index, pose, truth.visible, self._rim(index, pose)))
        return instances

    def _rim(self, index: int, pose: Rigid) -> Array:
        """It is found by a camera that looks straight at the part, and then turned back."""
        turn = look_along(pose.translation)
        rim = silhouette_rim(self._rasterisers[index], turn @ pose.rotation, float(pose.distance))
        return rim @ turn

    def _cut_out(self, instance: Instance, rgb: Array, K: Array, on_board: bool) -> Cutout:
        aimed = CropCamera.from_silhouette(instance.rim)
        turn = aimed.R_crop_camera
        tile_K = CropCamera(np.eye(3), aimed.focal * PADDING / TILE_PADDING).as_matrix(TILE_SIDE)
        pixels = _warp_to_tile(rgb, K, tile_K, turn)
        turned = replace(instance, pose=instance.pose.turned(turn), rim=instance.rim @ turn.T)
        gbuffer = self._rasterisers[instance.part].gbuffer(turned.pose, tile_K, TILE_SIDE)
        return Cutout(turned, float(tile_K[0, 0]), pixels, gbuffer, on_board)


def _warp_to_tile(rgb: Array, K: Array, tile_K: Array, turn: Array) -> Array:
    """What a camera at the same place would see, turned by `turn`, as RGBA."""
    height, width, _ = rgb.shape
    scale = min(1.0, _MOST_WARP_SHRINK * tile_K[0, 0] / K[0, 0])
    small = shrink(rgb, round(width * scale), round(height * scale))
    small_K = _resizing(rgb, small) @ K
    to_tile = tile_K @ turn @ np.linalg.inv(small_K)
    opaque = cv2.cvtColor(small, cv2.COLOR_RGB2RGBA)
    return cv2.warpPerspective(opaque, to_tile, (TILE_SIDE, TILE_SIDE))


def _is_in_clear_view(instance: Instance, K: Array, rgb: Array) -> bool:
    height, width, _ = rgb.shape
    rim = dehomogenise(instance.rim @ K.T)
    x, y = (rim.min(0) + rim.max(0)) / 2
    is_inside = 0 <= x < width and 0 <= y < height
    is_large = np.ptp(rim, axis=0).max() >= _LEAST_SIZE_PX
    return instance.visible >= _LEAST_VISIBLE and is_inside and is_large


def _resizing(before: Array, after: Array) -> Array:
    """The matrix from one picture's pixels to those of its resized copy."""
    down = after.shape[0] / before.shape[0]
    across = after.shape[1] / before.shape[1]
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
