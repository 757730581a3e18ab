"""Datasets in BOP's layout. Its millimetres become metres here."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bop_files import read_json, reading
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.images import ImageReader, list_images
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.evaluation.bop_layout import SceneFolder, find_scenes, no_labels

# BOP does not score an instance of which less can be seen.
LEAST_VISIBLE = 0.1
# What `fs6d-edge label` says of its own datasets.
PROVENANCE = "labels.json"
# The first says which objects each image holds, and how many. The second only lists the images.
_TARGET_FILES = ("test_targets_bop19.json", "test_targets_bop24.json")
# So many of a split's images, spread evenly, set the factor that brings 16 bits down to 8.
_BIT_DEPTH_EXAMPLES = 200
# What BOP writes for the box of an instance that has none: x, y, width and height.
_NO_BOX = (-1, -1, -1, -1)


@dataclass(frozen=True)
class Truth:
    """One labelled instance."""

    bop_id: int
    pose: Rigid  # from the mesh file's frame to the camera's, in metres
    box: Array | None  # x0, y0, x1, y1
    visible: float  # the share of its silhouette


@dataclass(frozen=True)
class DatasetImage:
    """One of a split's images, with its camera and its labels."""

    scene: int
    image: int
    path: Path
    camera: Camera
    truths: list[Truth]
    targets: dict[int, int]  # how many instances of each object are to be found
    labelled: bool = True
    reader: ImageReader | None = field(default=None, compare=False, repr=False)  # its split's

    def read(self) -> Array:
        """Its RGB pixels. A split's 16-bit images all come down to 8 bits by one factor."""
        return (self.reader or ImageReader([self.path])).read(self.path)

    @property
    def is_counted(self) -> bool:
        """False if nothing says what is in the frame, so that whatever is found counts."""
        return self.labelled or bool(self.targets)


def read_split(
    dataset: Path,
    split: str,
    sensor: str | None = None,
    targets_file: Path | None = None,
    allow_unlabelled: bool = False,
) -> list[DatasetImage]:
    """A split's frames, or those in `targets_file`. A test split's default is the dataset's own."""
    scenes = find_scenes(dataset, split, sensor)
    if not allow_unlabelled and not scenes[0].labels.exists():
        raise no_labels(dataset, split)
    frames = [frame for scene in scenes for frame in _read_scene(scene)]
    if not frames:
        raise no_labels(dataset, split)
    frames = _with_one_reader(frames)
    if targets_file is None and split.startswith("test"):
        targets_file = _published_targets(dataset)
    return _listed_in(targets_file, frames) if targets_file else frames


def is_on_board(dataset: Path) -> bool:
    """Whether the dataset says that its parts were filmed lying on the board."""
    path = dataset / PROVENANCE
    with reading(path):
        return path.exists() and bool(read_json(path).get("board"))


def pose_from_bop(rotation: Sequence[Any], translation_mm: Sequence[Any]) -> Rigid:
    """In metres, from nine numbers and three. Raises ValueError unless they are finite."""
    return Rigid.from_parts(
        np.asarray_chkfinite(rotation, float).reshape(3, 3),
        np.asarray_chkfinite(translation_mm, float).reshape(3) / 1000,
    )


def box_from_bop(box: Sequence[float] | Array) -> Array | None:
    """x0, y0, x1, y1 from x, y, width and height, or None if it is empty."""
    x, y, width, height = box
    if min(width, height) > 0:
        return np.array([x, y, x + width, y + height], float)
    return None


def _with_one_reader(frames: list[DatasetImage]) -> list[DatasetImage]:
    step = math.ceil(len(frames) / _BIT_DEPTH_EXAMPLES)
    reader = ImageReader([frame.path for frame in frames[::step]])
    return [replace(frame, reader=reader) for frame in frames]


def _published_targets(dataset: Path) -> Path | None:
    for name in _TARGET_FILES:
        if (dataset / name).exists():
            return dataset / name
    return None


def _listed_in(targets_file: Path, frames: list[DatasetImage]) -> list[DatasetImage]:
    """The frames that the file lists. Its counts, where it has any, replace the labels'."""
    targets = _read_targets(targets_file)
    listed = [
        replace(frame, targets=targets[frame.scene, frame.image] or frame.targets)
        for frame in frames
        if (frame.scene, frame.image) in targets
    ]
    if not listed:
        scene_folder = frames[0].path.parent.parent
        raise InputError(
            f"{targets_file} lists no image of {scene_folder.parent}. "
            "Check that it is for this split and sensor."
        )
    return listed


def _read_targets(path: Path) -> dict[tuple[int, int], dict[int, int]]:
    """By scene and image, how many instances of each object are to be found."""
    targets: dict[tuple[int, int], dict[int, int]] = {}
    with reading(path):
        for row in read_json(path):
            counts = targets.setdefault((int(row["scene_id"]), int(row["im_id"])), {})
            if "obj_id" in row:
                counts[int(row["obj_id"])] = int(row["inst_count"])
    return targets


def _read_scene(scene: SceneFolder) -> list[DatasetImage]:
    """Its labelled frames or, if it has no file of labels, all of them."""
    paths = {int(path.stem): path for path in list_images(scene.pictures) if path.stem.isdigit()}
    labelled = scene.labels.exists()
    labels = read_json(scene.labels) if labelled else {str(image): [] for image in paths}
    cameras = read_json(scene.cameras)
    details = read_json(scene.label_details) if labelled and scene.label_details.exists() else {}
    frames = []
    with reading(scene.folder):
        number = int(scene.folder.name)
        for key in sorted(labels, key=int):
            image = int(key)
            if image not in paths:
                raise InputError(
                    f"Frame {key} of {scene.folder} has labels and no image. "
                    "Restore it, or remove its labels."
                )
            if key not in cameras:
                raise InputError(f"{scene.cameras} lacks frame {key}. Add its cam_K.")
            no_details: list[dict[str, Any]] = [{} for _ in labels[key]]
            pairs = zip(labels[key], details.get(key, no_details), strict=True)
            truths = [_truth(label, detail) for label, detail in pairs]
            targets = Counter(truth.bop_id for truth in truths if truth.visible >= LEAST_VISIBLE)
            camera = Camera.from_matrix(np.reshape(cameras[key]["cam_K"], (3, 3)))
            frame = DatasetImage(number, image, paths[image], camera, truths, targets, labelled)
            frames.append(frame)
    return frames


def _truth(label: dict[str, Any], detail: dict[str, Any]) -> Truth:
    """From an instance's entries in scene_gt.json and scene_gt_info.json."""
    pose = pose_from_bop(label["cam_R_m2c"], label["cam_t_m2c"])
    box = box_from_bop(detail.get("bbox_obj", _NO_BOX))
    return Truth(int(label["obj_id"]), pose, box, detail.get("visib_fract", 1.0))
