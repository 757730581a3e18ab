"""The objects to train on: from mesh files, into a bundle, and out of one."""

from dataclasses import replace
from pathlib import Path

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.detection_frame import DetectorScale
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.notes import Notes, SelfTestRecord, SigmaGains, Staging
from fs6d_edge.core.parts import Part
from fs6d_edge.core.tables import DetectedConfidence, TrackedConfidence
from fs6d_edge.meshes.bop_models import load_model, model_path, read_models_info
from fs6d_edge.networks.sizes import SIZES
from fs6d_edge.runtime.confidence import untrusting
from fs6d_edge.synthesis.subject import DEFAULT_DISTANCES, Subject

# In diameters. Nearer, the object overflows the frame; further, it is a few pixels.
_LEAST_DISTANCE = 1.0
_MOST_DISTANCE = 40.0
# A nearer range would save the detector little time, and cost its boxes their precision.
_LEAST_FAR_DISTANCE = 8.0
_DIRECTIONS = {
    "x": (1.0, 0.0, 0.0),
    "y": (0.0, 1.0, 0.0),
    "z": (0.0, 0.0, 1.0),
    "-x": (-1.0, 0.0, 0.0),
    "-y": (0.0, -1.0, 0.0),
    "-z": (0.0, 0.0, -1.0),
}


def load_subjects(
    paths: list[Path],
    units: str | None,
    distance_m: tuple[float, float] | None = None,
    up: str | None = None,
) -> list[Subject]:
    """`paths` are mesh files or BOP models folders. `up` is an axis, such as z or -y."""
    up_direction = _direction(up)
    files = [file for path in paths for file in _mesh_files(path)]
    subjects = []
    for file in files:
        part, mesh = load_model(file, units)
        subjects.append(Subject(part, mesh, _distances(part, distance_m), up=up_direction))
    return subjects


def with_newcomers(old: list[Subject], new: list[Subject]) -> list[Subject]:
    """The new objects get at least half of the training."""
    return old + [replace(subject, weight=max(1, len(old) / len(new))) for subject in new]


def detector_scale(subjects: list[Subject], size: str) -> DetectorScale:
    """The scale at which the furthest part still has the pixels that the size asks for."""
    far_part_px = SIZES[size].far_part_px
    if far_part_px is None:
        return DetectorScale(None)
    furthest = max(subject.distances[1] for subject in subjects)
    return DetectorScale(round(far_part_px * max(furthest, _LEAST_FAR_DISTANCE)))


def bundle_of(subjects: list[Subject], size: str, earlier: Bundle | None = None) -> Bundle:
    """A bundle whose networks are still to be trained. It keeps `earlier`'s record of training."""
    notes = Notes(
        size=size,
        detector_focal_px=detector_scale(subjects, size).focal_px,
        staging=tuple(Staging(one.distances, one.up, one.colour) for one in subjects),
        sigma_gains=(SigmaGains(),) * len(subjects),
        training=earlier.notes.training if earlier else (),
        activation_ranges={},
        parity={},
        int8_check={},
        self_test=SelfTestRecord(),
    )
    bundle = Bundle([subject.part for subject in subjects], notes)
    for index, subject in enumerate(subjects):
        bundle = bundle.with_mesh(index, subject.mesh)
    bundle = bundle.with_table(untrusting(DetectedConfidence))
    return bundle.with_table(untrusting(TrackedConfidence))


def subjects_of(bundle: Bundle) -> list[Subject]:
    """A bundle's objects, staged as they were for its training."""
    subjects = []
    for index, part in enumerate(bundle.parts):
        mesh = bundle.mesh(index)
        staged = bundle.notes.staging[index]
        subjects.append(Subject(part, mesh, staged.distances, up=staged.up, colour=staged.colour))
    return subjects


def _mesh_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if not (path / "models_info.json").exists():
        raise InputError(
            f"{path} is a folder without models_info.json. Name the mesh files themselves."
        )
    return [model_path(path, bop_id) for bop_id in sorted(read_models_info(path))]


def _direction(axis: str | None) -> tuple[float, float, float] | None:
    if axis is None:
        return None
    if axis not in _DIRECTIONS:
        raise InputError(f"{axis!r} is not an axis. Give --up one of {', '.join(_DIRECTIONS)}.")
    return _DIRECTIONS[axis]


def _distances(part: Part, distance_m: tuple[float, float] | None) -> tuple[float, float]:
    """The working range in diameters."""
    if distance_m is None:
        return DEFAULT_DISTANCES
    near, far = distance_m
    least = _LEAST_DISTANCE * part.diameter_m
    most = _MOST_DISTANCE * part.diameter_m
    if not least <= near <= far <= most:
        raise InputError(
            f"{part.name} cannot be trained for {near:g} to {far:g} m. Give --distance NEAR FAR in "
            f"metres, between {least:.3g} and {most:.3g}."
        )
    return near / part.diameter_m, far / part.diameter_m
