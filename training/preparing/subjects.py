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
_DISTANCE_LIMITS = (1.0, 40.0)
# A nearer range would save the detector little time, and cost its boxes their precision.
_LEAST_FAR_DISTANCE = 8.0


def load_subjects(
    paths: list[Path], units: str | None, distance_m: tuple[float, float] | None = None,
    up: str | None = None,
) -> list[Subject]:  # fmt: skip
    """`paths` are mesh files or BOP models folders. `up` is an axis, such as z or -y."""
    files: list[Path] = []
    for path in paths:
        if path.is_dir() and not (path / "models_info.json").exists():
            raise InputError(
                f"{path} is a folder without models_info.json. Name the mesh files themselves."
            )
        files += (
            [model_path(path, i) for i in sorted(read_models_info(path))]
            if path.is_dir()
            else [path]
        )
    loaded = [load_model(file, units) for file in files]
    return [
        Subject(part, mesh, _distances(part, distance_m), up=_axis(up)) for part, mesh in loaded
    ]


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
    return bundle.with_table(untrusting(DetectedConfidence)).with_table(
        untrusting(TrackedConfidence)
    )


def subjects_of(bundle: Bundle) -> list[Subject]:
    """A bundle's objects, staged as they were for its training."""
    staged = enumerate(zip(bundle.parts, bundle.notes.staging, strict=True))
    return [
        Subject(part, bundle.mesh(index), staging.distances, up=staging.up, colour=staging.colour)
        for index, (part, staging) in staged
    ]


def _axis(name: str | None) -> tuple[float, float, float] | None:
    if name is None:
        return None
    sign = -1.0 if name.startswith("-") else 1.0
    x, y, z = (sign * name.endswith(axis) for axis in "xyz")
    return x, y, z


def _distances(part: Part, distance_m: tuple[float, float] | None) -> tuple[float, float]:
    if distance_m is None:
        return DEFAULT_DISTANCES
    (near, far), (least, most) = distance_m, (limit * part.diameter_m for limit in _DISTANCE_LIMITS)
    if not least <= near <= far <= most:
        raise InputError(
            f"{part.name} cannot be trained for {near:g} to {far:g} m. Give --distance NEAR FAR in "
            f"metres, between {least:.3g} and {most:.3g}."
        )
    return near / part.diameter_m, far / part.diameter_m
