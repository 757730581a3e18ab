"""Pictures turned into the arrays that the losses need, in endless batches."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import MAP_SIDE, OUTLINE_REACH_PX
from fs6d_edge.synthesis.crops import Crop

Sample = dict[str, Any]
Batch = dict[str, Tensor]
Sampler = Callable[[np.random.Generator], Sample]

MOST_BOXES = 16


def crop_sample(crop: Crop) -> Sample:
    whole = _halve(crop.whole)
    return {
        "image": crop.image,
        "object": crop.index,
        "R": crop.R.astype(np.float32),
        "translation": crop.camera.encode_translation(crop.t).astype(np.float32),
        "xyz": _halve(crop.xyz) / np.maximum(whole, 1e-3)[..., None],
        "visible": _halve(crop.visible),
        "outline": _halve(signed_distance(crop.whole)),
    }


def signed_distance(coverage: Array) -> Array:
    """Pixels to the silhouette's edge, positive inside. Coverage places the edge within a pixel."""
    inside = (coverage > 0.5).view(np.uint8)
    inward, outward = (cv2.distanceTransform(m, cv2.DIST_L2, 5) for m in (inside, 1 - inside))
    distance = np.where(inside, inward - 0.5, 0.5 - outward)
    distance = np.where(np.abs(distance) < 0.6, (coverage - 0.5) * 1.25, distance)
    return distance.clip(-OUTLINE_REACH_PX, OUTLINE_REACH_PX)


def scene_sample(image: Array, boxes: list[tuple[int, Array, float]]) -> Sample:
    """`boxes` holds each instance's object index, corners and visible share."""
    table = np.zeros((MOST_BOXES, 6), np.float32)
    table[:, 3:5] = 1
    for row, (index, box, visible) in zip(table, boxes, strict=False):
        row[:] = index, *box, visible
    return {"image": image, "boxes": table}


def batches(sampler: Sampler, size: int, seed: int, workers: int) -> Iterator[Batch]:
    # Forked workers share the world's gigabytes, where spawned ones would each get a copy.
    start = "fork" if workers and sys.platform == "linux" else None
    loader = DataLoader(
        _Stream(sampler, seed),
        size,
        num_workers=workers,
        pin_memory=torch.cuda.is_available(),
        multiprocessing_context=start,
    )
    return iter(loader)


class _Stream(IterableDataset[Sample]):
    def __init__(self, sampler: Sampler, seed: int) -> None:
        self._sampler, self._seed = sampler, seed

    def __iter__(self) -> Iterator[Sample]:
        worker = get_worker_info()
        rng = np.random.default_rng([self._seed, worker.id if worker else 0])
        while True:
            yield self._sampler(rng)


def _halve(values: Array) -> Array:
    return cv2.resize(values, (MAP_SIDE, MAP_SIDE), interpolation=cv2.INTER_AREA)
