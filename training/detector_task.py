"""Training the detector on small windows of rendered scenes and of photographs."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fs6d_edge.core.geometry import homogeneous
from fs6d_edge.networks.detector import Detector, cell_pixels, decode_boxes
from fs6d_edge.synthesis.backdrops import to_light
from fs6d_edge.synthesis.scenes import Scene, render_scene
from fs6d_edge.synthesis.sensor import photograph
from fs6d_edge.synthesis.world import FOCALS_PX, World
from fs6d_edge.training.hardware import mixed_precision
from fs6d_edge.training.loop import Task
from fs6d_edge.training.photographs import LabelledFrame, Photographs
from fs6d_edge.training.samples import Batch, Sample, scene_sample

_SIDE = 160
_LEAST_VISIBLE = 0.2


class DetectorTask(Task):
    name, batch_size, rate = "detector", 16, 2e-3

    def __init__(self, net: Detector, world: World, photos: Photographs | None = None) -> None:
        super().__init__()
        self.net, self._world, self._photos = net, world, photos

    def sample(self, rng: np.random.Generator) -> Sample:
        objects = np.arange(len(self._world.subjects))
        if self._photos and rng.random() < 0.5 * self._photos.weight:
            # A photograph may show the bundle's other objects, unlabelled.
            frame = self._photos.frame(rng)
            return _photo_window(frame, self._world, rng) | {
                "labelled": np.isin(objects, frame.labelled)
            }
        count = rng.choice(6, p=[0.08, 0.24, 0.24, 0.2, 0.14, 0.1])
        scene = self.window(rng, count, clutter=int(rng.integers(1, 7)))
        sample = scene_sample(scene.image, [(i.index, i.box, i.visible) for i in scene.instances])
        return sample | {"labelled": objects >= 0}

    def window(self, rng: np.random.Generator, count: int, clutter: int) -> Scene:
        # Wide frames are reduced by more than half, hence the lower end.
        focal = rng.uniform(FOCALS_PX[0] * 0.8, FOCALS_PX[1]) / 2
        cx, cy = _SIDE / 2 + rng.uniform(-80, 80, 2)
        K = np.array([[focal, 0, cx], [0, focal, cy], [0, 0, 1]])
        objects = [self._world.draw(rng) for _ in range(count)]
        return render_scene(self._world, rng, K, (_SIDE, _SIDE), objects, clutter, 2, 0.06)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        with mixed_precision():
            logits, codes = (out.float() for out in self.net(batch["image"]))
        table = batch["boxes"][:, : max(1, int((batch["boxes"][..., 5] > 0).sum(1).max()))]
        table = table[:, :, None, None]
        objects, shown = table[..., 0].long(), table[..., 5] > _LEAST_VISIBLE
        centre, size = (table[..., 1:3] + table[..., 3:5]) / 2, table[..., 3:5] - table[..., 1:3]
        line = cell_pixels(torch.arange(logits.shape[-1], device=logits.device))
        x, y = torch.meshgrid(line, line, indexing="xy")
        away = (torch.stack([x, y], -1) - centre) / (size * 0.11).clamp_min(3.5)
        bump = torch.exp(-0.5 * away.square().sum(-1))
        bump = bump / bump.amax((2, 3), keepdim=True).clamp_min(0.3) * shown
        target = torch.zeros_like(logits).scatter_reduce(1, objects.expand_as(bump), bump, "amax")
        count = shown.sum().clamp_min(1)
        entropy = functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
        entropy = entropy * batch["labelled"][..., None, None]
        own = codes[torch.arange(len(codes), device=codes.device)[:, None], objects[..., 0, 0]]
        centres, log_sizes = decode_boxes(own.movedim(2, -1), x, y)
        error = (
            2 * (centres - centre).abs() / size.amax(-1, keepdim=True)
            + (log_sizes - size.log()).abs()
        )
        share = bump / bump.sum((2, 3), keepdim=True).clamp_min(1)
        return {
            "centres": (entropy * (logits.sigmoid() - target).square()).sum() / count,
            "boxes": 3 * (error.sum(-1) * share).sum() / count,
        }


def _photo_window(frame: LabelledFrame, world: World, rng: np.random.Generator) -> Sample:
    if frame.rims and rng.random() < 0.7:
        centre = frame.rims[rng.integers(len(frame.rims))][1].mean(0) + rng.uniform(-60, 60, 2)
    else:
        centre = rng.random(2) * frame.pixels.shape[1::-1]
    angle = rng.uniform(-180, 180) * (0.17 if rng.random() < 0.75 else 1)
    M = cv2.getRotationMatrix2D((centre[0], centre[1]), angle, np.exp(rng.uniform(-0.35, 0.5)))
    M[:, 2] += _SIDE / 2 - centre
    light = to_light(cv2.warpAffine(frame.pixels, M, (_SIDE, _SIDE)))
    boxes, kept = [], np.zeros((_SIDE, _SIDE), np.float32)
    for index, rim, visible in frame.rims:
        points = homogeneous(rim) @ M.T
        low, high = points.min(0), points.max(0)
        cv2.fillConvexPoly(kept, points.round().astype(np.int32), (1.0,))
        inside = (high.clip(0, _SIDE) - low.clip(0, _SIDE)).prod() / (high - low).prod()
        boxes.append((index, np.concatenate([low, high]), float(inside) * visible))
    boxes.sort(key=lambda box: -box[2])
    if frame.on_board and rng.random() < 0.8:
        cv2.blur(kept, (3, 3), kept)
        light = cv2.blendLinear(light, world.backdrop(rng, (_SIDE, _SIDE), 0.8), kept, 1 - kept)
    return scene_sample(photograph(light, rng, 2, strength=0.8), boxes)
