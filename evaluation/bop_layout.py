"""Where a BOP dataset keeps a split's scenes. With several sensors, each name ends in one's."""

from dataclasses import dataclass
from pathlib import Path

from fs6d_edge.core.errors import InputError

# The sensor of a scene whose names end in none.
UNNAMED_SENSOR = ""


@dataclass(frozen=True)
class SceneFolder:
    """One sensor's part of a scene's folder."""

    folder: Path
    sensor: str = UNNAMED_SENSOR

    @property
    def cameras(self) -> Path:
        """The file of each image's intrinsics."""
        return self._named("scene_camera", ".json")

    @property
    def labels(self) -> Path:
        """The file of each image's true poses."""
        return self._named("scene_gt", ".json")

    @property
    def label_details(self) -> Path:
        """The file of each instance's box and visible share."""
        return self._named("scene_gt_info", ".json")

    @property
    def pictures(self) -> Path:
        """The folder of images, grey or in colour."""
        grey = self._named("gray")
        return grey if grey.is_dir() else self._named("rgb")

    def _named(self, stem: str, extension: str = "") -> Path:
        ending = f"_{self.sensor}" if self.sensor else ""
        return self.folder / f"{stem}{ending}{extension}"


def find_scenes(dataset: Path, split: str, sensor: str | None) -> list[SceneFolder]:
    """The split's labelled scenes or, if it has none, all of them. A sole sensor needs no name."""
    scenes = _scenes_in(dataset / split)
    if not scenes:
        raise no_labels(dataset, split)
    sensor = _choose_sensor(dataset / split, {scene.sensor for scene in scenes}, sensor)
    scenes = [scene for scene in scenes if scene.sensor == sensor]
    return [scene for scene in scenes if scene.labels.exists()] or scenes


def no_labels(dataset: Path, split: str) -> InputError:
    """The error for a split that is missing or unlabelled. It names those that would do."""
    splits = [
        folder.name
        for folder in sorted(dataset.glob("*"))
        if folder.name != split and any(scene.labels.exists() for scene in _scenes_in(folder))
    ]
    remedy = "Give a labelled dataset in BOP's layout."
    if splits:
        remedy = f"Give --split {' or '.join(splits)}."
    return InputError(f"{dataset / split} holds no labelled scenes. {remedy}")


def _scenes_in(split: Path) -> list[SceneFolder]:
    scenes = set()
    for path in split.glob("*/scene_camera*.json"):
        sensor = path.stem.removeprefix("scene_camera").removeprefix("_")
        scenes.add(SceneFolder(path.parent, sensor))
    # A scene that has labels and has lost its cameras must be an error, not be passed over.
    scenes |= {SceneFolder(path.parent) for path in split.glob("*/scene_gt.json")}
    return sorted(scenes, key=lambda scene: (scene.folder, scene.sensor))


def _choose_sensor(split: Path, present: set[str], asked: str | None) -> str:
    if asked is None and UNNAMED_SENSOR in present:
        return UNNAMED_SENSOR
    if asked is None and len(present) == 1:
        (only,) = present
        return only
    if asked in present:
        return asked
    names = " or ".join(sorted(present - {UNNAMED_SENSOR}))
    cause = "has several sensors" if asked is None else f"has no sensor {asked}"
    remedy = f"Give --sensor {names}." if names else "Leave --sensor out."
    raise InputError(f"{split} {cause}. {remedy}")
