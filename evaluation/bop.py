"""Datasets in BOP's layout. Its millimetres become metres here."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bop_files import read_json, reading
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.images import ImageReader, list_images
from fs6d_edge.core.parts import Part
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.evaluation.bop_layout import SceneFolder, find_scenes, no_labels
from fs6d_edge.meshes.bop_models import models_folder, read_models_info

# BOP does not score an instance of which less can be seen.
LEAST_VISIBLE = 0.1
# What `fs6d-edge label` says of its own datasets.
PROVENANCE = "labels.json"
# The first says which objects each image holds, and how many. The second only lists the images.
_TARGET_FILES = ("test_targets_bop19.json", "test_targets_bop24.json")
# So many of a split's images, spread evenly, set the factor that brings 16 bits down to 8.
_BIT_DEPTH_EXAMPLES = 200


@dataclass(frozen=True)
class Truth:
    bop_id: int
    pose: Rigid  # from the mesh file's frame to the camera's, in metres
    box: Array | None  # x0, y0, x1, y1
    visible: float


@dataclass(frozen=True)
class DatasetImage:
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
    step = math.ceil(len(frames) / _BIT_DEPTH_EXAMPLES)
    reader = ImageReader([frame.path for frame in frames[::step]])
    frames = [replace(frame, reader=reader) for frame in frames]
    if targets_file is None and split.startswith("test"):
        published = (dataset / name for name in _TARGET_FILES)
        targets_file = next((path for path in published if path.exists()), None)
    return _listed_in(targets_file, frames) if targets_file else frames


def _listed_in(targets_file: Path, frames: list[DatasetImage]) -> list[DatasetImage]:
    targets: dict[tuple[int, int], dict[int, int]] = {}
    with reading(targets_file):
        for row in read_json(targets_file):
            counts = targets.setdefault((int(row["scene_id"]), int(row["im_id"])), {})
            if "obj_id" in row:
                counts[int(row["obj_id"])] = int(row["inst_count"])
    listed = [
        replace(frame, targets=targets[frame.scene, frame.image] or frame.targets)
        for frame in frames
        if (frame.scene, frame.image) in targets
    ]
    if not listed:
        raise InputError(
            f"{targets_file} lists no image of {frames[0].path.parents[2]}. "
            "Check that it is for this split and sensor."
        )
    return listed


def is_on_board(dataset: Path) -> bool:
    with reading(path := dataset / PROVENANCE):
        return path.exists() and bool(read_json(path).get("board"))


def match_parts(parts: list[Part], dataset: Path, frames: list[DatasetImage]) -> dict[int, int]:
    """The bundle's index for each of the dataset's objects that it holds."""
    models = models_folder(dataset)
    info = read_models_info(models) if (models / "models_info.json").exists() else {}
    own_ids = [part.bop_id for part in parts if part.bop_id is not None]
    present = sorted(_objects_in(frames) or info or own_ids)

    def stated_mm(bop_id: int, part: Part) -> float:
        return info.get(bop_id, {}).get("diameter", part.diameter_m * 1000)

    def same_size(bop_id: int, part: Part) -> bool:
        return abs(stated_mm(bop_id, part) / 1000 / part.diameter_m - 1) <= 0.02

    ids = {part.bop_id: index for index, part in enumerate(parts)}
    names = {part.name: index for index, part in enumerate(parts)}
    ids |= {i: names[entry["name"]] for i, entry in info.items() if entry.get("name") in names}
    if len(present) == 1 and present[0] not in ids:
        fitting = [n for n, p in enumerate(parts) if p.bop_id is None and same_size(present[0], p)]
        ids = {present[0]: fitting[0]} if len(fitting) == 1 else {}
    matched = {bop_id: ids[bop_id] for bop_id in present if bop_id in ids}
    if not matched:
        raise InputError(
            f"None of {', '.join(part.name for part in parts)} matches an object of {dataset} "
            f"(ids {present}) by id or size. Onboard from the dataset's models folder."
        )
    # Ids repeat between datasets, and labels for another mesh would teach wrong poses.
    for bop_id, index in matched.items():
        part = parts[index]
        if not same_size(bop_id, part):
            raise InputError(
                f"Object {bop_id} of {dataset} is {stated_mm(bop_id, part):.1f} mm across and "
                f"the bundle's {part.name} is {part.diameter_m * 1000:.1f} mm. "
                "Onboard from the dataset's models folder."
            )
    return matched


def _objects_in(frames: list[DatasetImage]) -> set[int]:
    labelled = {truth.bop_id for frame in frames for truth in frame.truths}
    return labelled or {bop_id for frame in frames for bop_id in frame.targets}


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
            infos = details.get(key, [{}] * len(labels[key]))
            truths = [_truth(label, info) for label, info in zip(labels[key], infos, strict=True)]
            targets = Counter(truth.bop_id for truth in truths if truth.visible >= LEAST_VISIBLE)
            camera = Camera.from_matrix(np.reshape(cameras[key]["cam_K"], (3, 3)))
            frames.append(
                DatasetImage(number, image, paths[image], camera, truths, targets, labelled)
            )
    return frames


def _truth(label: dict[str, Any], info: dict[str, Any]) -> Truth:
    R, t = (np.asarray_chkfinite(label[key], float) for key in ("cam_R_m2c", "cam_t_m2c"))
    pose = Rigid.from_parts(R.reshape(3, 3), t.reshape(3) / 1000)
    x, y, width, height = info.get("bbox_obj", (0, 0, -1, -1))
    box = np.array([x, y, x + width, y + height], float) if min(width, height) > 0 else None
    return Truth(int(label["obj_id"]), pose, box, info.get("visib_fract", 1.0))
