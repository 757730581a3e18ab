"""Whether a dataset's model is the bundle's mesh. Labels for any other would teach wrong poses."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import KDTree

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError
from fs6d_edge.meshes.bop_models import MODEL_FOLDERS, model_path
from fs6d_edge.meshes.mesh_files import read_surfaces

# In diameters. Thinning, resampling and a scan's noise move a surface by less.
_MOST_GAP = 0.02
# Of the points. The others may be a scan's stray triangles.
_MATCHING_PERCENT = 99
# So many points stand for a surface, and so many of them are measured against the other.
_SAMPLES = 40_000
_CHECKED = 4000
# The search for a point's neighbour ends here, since any further is as bad.
_FURTHEST_SOUGHT = 2 * _MOST_GAP


def require_same_parts(
    bundle: Bundle, dataset: Path, indices: Mapping[int, int], needs_models: bool
) -> None:
    """Raise unless each object's model has the shape, origin and axes of its part in the bundle.

    `indices` is from `match_parts`. An object with no model passes, unless `needs_models`.
    """
    for bop_id, index in indices.items():
        part = bundle.parts[index]
        places = [model_path(dataset / folder, bop_id) for folder in MODEL_FOLDERS]
        models = [path for path in places if path.exists()]
        if needs_models and not models:
            usual_place = model_path(dataset / "models", bop_id)
            raise InputError(
                f"Nothing shows that {dataset} is of {part.name}, since it has no model. Save "
                f"the mesh that its labels are for as {usual_place}, in mm."
            )
        # A dataset's folders differ in detail, and the bundle may be from any of them.
        if models and all(_gap(bundle, index, path) > _MOST_GAP for path in models):
            raise InputError(
                f"{models[0]} differs from the bundle's {part.name} in shape, origin or axes, so "
                f"the labels of {dataset} are not its poses. Give that part's own dataset, or "
                "onboard from the dataset's models folder."
            )


def _gap(bundle: Bundle, index: int, model: Path) -> float:
    """How far either surface strays from the other, in diameters."""
    part = bundle.parts[index]
    mesh = bundle.mesh(index)
    pieces = []
    for surface in read_surfaces(model, materials=False):
        unit_vertices = (surface.vertices / 1000 - part.centre_m) / part.diameter_m
        pieces.append(trimesh.Trimesh(unit_vertices, surface.faces))
    theirs = _points_on(trimesh.util.concatenate(pieces))
    ours = _points_on(trimesh.Trimesh(mesh.vertices, mesh.faces, process=False))
    return max(_strays(theirs, ours), _strays(ours, theirs))


def _points_on(mesh: trimesh.Trimesh) -> Array:
    samples, _ = trimesh.sample.sample_surface(mesh, _SAMPLES, seed=0)
    return np.concatenate([samples, mesh.vertices])


def _strays(points: Array, surface: Array) -> float:
    """How near to the surface all but a few of the points are."""
    checked = np.random.default_rng(0).permutation(points)[:_CHECKED]
    gaps, _ = KDTree(surface).query(checked, distance_upper_bound=_FURTHEST_SOUGHT)
    return float(np.percentile(np.minimum(gaps, _FURTHEST_SOUGHT), _MATCHING_PERCENT))
