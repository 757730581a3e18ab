"""The objects to train on: from mesh files, into a bundle, and out of one."""

from dataclasses import replace
from pathlib import Path

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.detection_frame import DetectorScale
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.parts import Part
from fs6d_edge.evaluation.bop import load_model, model_path, read_models_info
from fs6d_edge.networks.sizes import SIZES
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
    """A bundle whose networks are still to be trained: from `earlier`'s, if it is given."""
    bundle = replace(earlier or Bundle([]), parts=[s.part for s in subjects]).with_notes(
        staging=[{"distances": s.distances, "up": s.up, "colour": s.colour} for s in subjects],
        size=size,
        detector_focal_px=detector_scale(subjects, size).focal_px,
    )
    for index, subject in enumerate(subjects):
        bundle = bundle.with_arrays(f"meshes/{index}", vars(subject.mesh))
    return bundle


def subjects_of(bundle: Bundle) -> list[Subject]:
    return [
        Subject(part, bundle.mesh(index), **bundle.notes["staging"][index])
        for index, part in enumerate(bundle.parts)
    ]


def _axis(name: str | None) -> tuple[float, ...] | None:
    if name is None:
        return None
    return tuple((-1.0 if name[0] == "-" else 1.0) * (axis == name[-1]) for axis in "xyz")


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
