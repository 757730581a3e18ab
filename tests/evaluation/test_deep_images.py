"""A dataset's 16-bit images come down to 8 bits by one factor."""

import json
import pickle

import cv2
import numpy as np

from fs6d_edge.core import images
from fs6d_edge.evaluation import bop

BACKGROUND = 800
# As 12 bits come down to 8.
BACKGROUND_IN_8_BITS = BACKGROUND >> 4


def write_scene(dataset, number, glints):
    """An even grey image for each glint, which is the level of its one bright pixel."""
    scene = dataset / f"val/{number:06d}"
    (scene / "gray").mkdir(parents=True)
    for image, glint in enumerate(glints):
        pixels = np.full((40, 40), BACKGROUND, np.uint16)
        pixels[0, 0] = glint
        cv2.imwrite(str(scene / f"gray/{image:06d}.png"), pixels)
    camera = {"cam_K": [50, 0, 20, 0, 50, 20, 0, 0, 1]}
    for name, entry in (("scene_camera", camera), ("scene_gt", [])):
        entries = dict.fromkeys(range(len(glints)), entry)
        (scene / f"{name}.json").write_text(json.dumps(entries))


def test_a_glint_changes_no_frames_brightness_in_any_scene_order_or_process(tmp_path):
    write_scene(tmp_path, 1, [800, 900])
    write_scene(tmp_path, 2, [800, 4000])
    frames = bop.read_split(tmp_path, "val")
    copies = [pickle.loads(pickle.dumps(frame)) for frame in frames]
    assert {frame.read()[9, 9, 0] for frame in frames + copies[::-1]} == {BACKGROUND_IN_8_BITS}


def test_a_large_split_is_not_read_twice_and_an_unseen_glint_saturates(tmp_path, monkeypatch):
    write_scene(tmp_path, 1, [4000, 4100] + [800] * 18)
    reads = []
    read = images._read_as_saved

    def counted_read(path):
        reads.append(path)
        return read(path)

    monkeypatch.setattr(images, "_read_as_saved", counted_read)
    monkeypatch.setattr(bop, "_BIT_DEPTH_EXAMPLES", 4)
    pictures = [frame.read() for frame in bop.read_split(tmp_path, "val")]
    assert len(reads) == 20 + 4
    assert {rgb[9, 9, 0] for rgb in pictures} == {BACKGROUND_IN_8_BITS}
    assert pictures[1][0, 0, 0] == 255
