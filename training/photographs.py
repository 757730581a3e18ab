"""Labelled photographs, cut down to what training needs."""

from dataclasses import dataclass

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.detection_frame import reduce_for_detector, shrink
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.geometry import dehomogenise, look_along
from fs6d_edge.core.images import read_image
from fs6d_edge.evaluation.bop import Frame
from fs6d_edge.synthesis.bank import render_view
from fs6d_edge.synthesis.crops import Photo
from fs6d_edge.synthesis.rasteriser import Rasteriser
from fs6d_edge.synthesis.world import Subject
from fs6d_edge.training.detector_task import LabelledFrame

# Masks are rendered from the labels, so they are wrong where something hides the object.
_LEAST_VISIBLE = 0.8
_LARGEST_PX = 140


@dataclass(frozen=True)
class Photographs:
    instances: list[Photo]
    frames: list[LabelledFrame]


def choose_shots(frames: list[Frame], indices: dict[int, int], shots: int | None) -> list[Frame]:
    """At most `shots` frames for each object, spread evenly through the recording."""
    chosen: set[int] = set()
    for bop_id in indices:
        own = [n for n, frame in enumerate(frames) if any(t.bop_id == bop_id for t in frame.truths)]
        count = min(shots or len(own), len(own))
        chosen.update(own[k * len(own) // count] for k in range(count))
    return [frames[n] for n in sorted(chosen)]


def load_photographs(
    frames: list[Frame], indices: dict[int, int], subjects: list[Subject]
) -> Photographs:
    rasterisers = {index: Rasteriser(subjects[index].mesh) for index in indices.values()}
    real = Photographs([], [])
    for frame in frames:
        rgb = read_image(frame.path)
        small = LabelledFrame(reduce_for_detector(rgb), [])
        to_small = _resizing(rgb.shape, small.pixels.shape)
        for truth in frame.truths:
            if (index := indices.get(truth.bop_id)) is None:
                continue
            R, t = subjects[index].part.as_unit_pose(truth.T_camera_object)
            if not t[2] > 0.9:
                raise InputError(
                    f"The label of {frame.path} puts the camera inside the object. "
                    "Give cam_t_m2c in mm."
                )
            turn = look_along(t)
            view = render_view(rasterisers[index], turn @ R, float(np.linalg.norm(t)))
            photo = Photo(index, view, rgb, frame.camera.K @ turn.T)
            small.rims.append(
                (index, dehomogenise(view.rim @ (to_small @ photo.projection).T), truth.visible)
            )
            if truth.visible >= _LEAST_VISIBLE and (cut := _cut_out(photo)):
                real.instances.append(cut)
        real.frames.append(small)
    if not real.instances:
        raise InputError(
            "No labelled instance is in clear view. Check the labels, or give other frames."
        )
    return real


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
    return Photo(photo.index, photo.view, pixels, moved @ photo.projection)


def _resizing(before: tuple[int, ...], after: tuple[int, ...]) -> Array:
    sx, sy = after[1] / before[1], after[0] / before[0]
    return np.array([[sx, 0, (sx - 1) / 2], [0, sy, (sy - 1) / 2], [0, 0, 1]])
