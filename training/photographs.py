"""Labelled photographs, cut down to what training needs, and streamed if there are many."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.detection_frame import reduce_for_detector, shrink
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.geometry import dehomogenise, look_along
from fs6d_edge.core.images import read_image
from fs6d_edge.synthesis.bank import render_view
from fs6d_edge.synthesis.crops import Photo
from fs6d_edge.synthesis.rasteriser import Rasteriser
from fs6d_edge.synthesis.world import Subject
from fs6d_edge.training.shots import Shot

# Masks are rendered from the labels, so they are wrong where something hides the object.
_LEAST_VISIBLE = 0.8
_LARGEST_PX = 140
# So many frames, and so many instances, are in memory at once: about 0.7 GB.
HELD = 800
_USES = 4  # of a streamed picture, before it makes way for another


@dataclass(frozen=True)
class LabelledFrame:
    """A photograph at the detector's size, with each instance's object, rim and visible share."""

    pixels: Array
    rims: list[tuple[int, Array, float]]
    labelled: list[int]  # the objects whose instances are all in `rims`
    on_board: bool


class Photographs:
    def __init__(self, shots: list[Shot], subjects: list[Subject]) -> None:
        self.shots, self._subjects = shots, subjects
        self._objects = set().union(*(shot.objects for shot in shots))
        self._rasterisers = {index: Rasteriser(subjects[index].mesh) for index in self._objects}
        self.instances, self._frames = deque[Photo](maxlen=HELD), deque[LabelledFrame](maxlen=HELD)
        self._streamed = False
        for n in np.random.default_rng(0).permutation(len(shots)):
            if max(len(self.instances), len(self._frames)) == HELD:
                self._streamed = True
                break
            self._load(shots[n])
        if not self.instances:
            raise InputError(
                "No labelled instance is in clear view. Check the labels, or give other frames."
            )

    @property
    def weight(self) -> float:
        """From 0 to 1: how much of training they should be.

        A handful would be learnt by heart, and the objects that have none must keep their share.
        """
        count, objects = len(self.shots), len(self._objects)
        return count / (count + 40 * objects) * (objects / len(self._subjects)) ** 0.5

    def instance(self, rng: np.random.Generator) -> Photo:
        self._stream(rng, len(self._frames[-1].rims))
        return self.instances[rng.integers(len(self.instances))]

    def frame(self, rng: np.random.Generator) -> LabelledFrame:
        self._stream(rng, 1)
        return self._frames[rng.integers(len(self._frames))]

    def _stream(self, rng: np.random.Generator, pictures: int) -> None:
        if self._streamed and rng.random() * _USES * pictures < 1:
            self._load(self.shots[rng.integers(len(self.shots))])

    def _load(self, shot: Shot) -> None:
        frame, rgb = shot.frame, read_image(shot.frame.path)
        small, rims = reduce_for_detector(rgb), []
        to_small = _resizing(rgb.shape, small.shape)
        for truth in frame.truths:
            if (index := shot.indices.get(truth.bop_id, -1)) not in self._objects:
                continue
            R, t = self._subjects[index].part.as_unit_pose(truth.T_camera_object)
            if not t[2] > 0.9:
                raise InputError(
                    f"The label of {frame.path} puts the camera inside the object. "
                    "Give cam_t_m2c in mm."
                )
            turn = look_along(t)
            view = render_view(self._rasterisers[index], turn @ R, float(np.linalg.norm(t)))
            photo = Photo(index, view, rgb, frame.camera.K @ turn.T, shot.on_board)
            rim = dehomogenise(view.rim @ (to_small @ photo.projection).T)
            rims.append((index, rim, truth.visible))
            if truth.visible >= _LEAST_VISIBLE and (cut := _cut_out(photo)):
                self.instances.append(cut)
        self._frames.append(LabelledFrame(small, rims, sorted(shot.objects), shot.on_board))


def _cut_out(photo: Photo) -> Photo | None:
    """Only the pixels that a turned and jittered crop can reach."""
    rim = dehomogenise(photo.view.rim @ photo.projection.T)
    centre, size, limits = (
        (rim.min(0) + rim.max(0)) / 2,
        np.ptp(rim, axis=0).max(),
        photo.pixels.shape[1::-1],
    )
    if (centre < 0).any() or (centre >= limits).any() or size < 8:
        return None
    (x0, y0), (x1, y1) = (
        np.clip(centre + side * 1.5 * size, 0, limits).astype(int) for side in (-1, 1)
    )
    window, scale = photo.pixels[y0:y1, x0:x1], min(1, _LARGEST_PX / size)
    pixels = shrink(window, round((x1 - x0) * scale), round((y1 - y0) * scale))
    moved = _resizing(window.shape, pixels.shape) @ [[1, 0, -x0], [0, 1, -y0], [0, 0, 1]]
    return replace(photo, pixels=pixels, projection=moved @ photo.projection)


def _resizing(before: tuple[int, ...], after: tuple[int, ...]) -> Array:
    sx, sy = after[1] / before[1], after[0] / before[0]
    return np.array([[sx, 0, (sx - 1) / 2], [0, sy, (sy - 1) / 2], [0, 0, 1]])
