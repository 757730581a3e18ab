"""Teaching the detector where solids are, and their whole boxes, whatever they look like."""

import numpy as np

from fs6d_edge.training.detector_task import DetectorTask
from fs6d_edge.training.samples import Sample, scene_sample

# The world's first shapes also have a class each, so that the trunk keeps what tells objects apart.
NAMED_SHAPES = 24


class AnySolidTask(DetectorTask):
    """Class 0 is any solid."""

    def sample(self, rng: np.random.Generator) -> Sample:
        scene = self.window(rng, int(rng.integers(1, 8)), clutter=0)
        named = [i for i in scene.instances if i.index < NAMED_SHAPES]
        boxes = [(0, i.box, i.visible) for i in scene.instances]
        boxes += [(1 + i.index, i.box, i.visible) for i in named]
        return scene_sample(scene.image, boxes) | {"labelled": np.ones(1, bool)}
