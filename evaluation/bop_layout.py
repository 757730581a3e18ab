"""Where a BOP dataset keeps a split's scenes. With several sensors, each name ends in one's."""

from dataclasses import dataclass
from pathlib import Path

from fs6d_edge.core.errors import InputError


@dataclass(frozen=True)
class SceneFolder:
    """One sensor's part of a scene's folder."""

    folder: Path
    sensor: str  # empty where the names have none

    @property
    def cameras(self) -> Path:
        return self._named("scene_camera", ".json")

    @property
    def labels(self) -> Path:
        return self._named("scene_gt", ".json")

    @property
    def label_details(self) -> Path:
        return self._named("scene_gt_info", ".json")

    @property
    def pictures(self) -> Path:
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
    remedy = (
        f"Give --split {' or '.join(splits)}."
        if splits
        else "Give a labelled dataset in BOP's layout."
    )
    return InputError(f"{dataset / split} holds no labelled scenes. {remedy}")


def _scenes_in(split: Path) -> list[SceneFolder]:
    scenes = {
        SceneFolder(path.parent, path.stem.removeprefix("scene_camera").removeprefix("_"))
        for path in split.glob("*/scene_camera*.json")
    }
    # A scene that has labels and has lost its cameras must be an error, not be passed over.
    scenes |= {SceneFolder(path.parent, "") for path in split.glob("*/scene_gt.json")}
    return sorted(scenes, key=lambda scene: (scene.folder, scene.sensor))


def _choose_sensor(split: Path, present: set[str], asked: str | None) -> str:
    if asked is None and ("" in present or len(present) == 1):
        return min(present)
    if asked in present:
        return asked
    names = " or ".join(sorted(present - {""}))
    cause = "has several sensors" if asked is None else f"has no sensor {asked}"
    remedy = f"Give --sensor {names}." if names else "Leave --sensor out."
    raise InputError(f"{split} {cause}. {remedy}")
