"""The greatest distance between any two of a mesh's vertices."""

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import sphere_directions
from fs6d_edge.meshes.grid import cell_numbers, first_in_each

# More points than this are too slow to find the hull of.
_MOST_FOR_HULL = 100_000
# One point from each cell of such a grid leaves the diameter within 0.3%.
_CELLS = 600
# More points than this are too many to compare in pairs, and the furthest in each of so many
# directions stand for them.
_MOST_FOR_PAIRS = 4000
_DIRECTIONS = 2000


def diameter_of(points: Array) -> float:
    """Of (n, 3) points. It is exact unless they are very many."""
    has_no_hull = len(points) < 4 or not np.ptp(points, axis=0).any()
    if has_no_hull:
        return _longest_distance(points[:3])
    if len(points) > _MOST_FOR_HULL:
        points = _one_in_each_cell(points)
    if len(points) < _MOST_FOR_HULL:
        # Joggling lets a flat part have a hull too.
        points = points[ConvexHull(points, qhull_options="QJ").vertices]
    if len(points) > _MOST_FOR_PAIRS:
        points = _extremes(points)
    return _longest_distance(points)


def _one_in_each_cell(points: Array) -> Array:
    cells = (points - points.min(0)) / np.ptp(points, axis=0).max() * _CELLS
    return points[first_in_each(cell_numbers(cells, _CELLS + 1))]


def _extremes(points: Array) -> Array:
    single_precision = points.astype(np.float32)
    directions = sphere_directions(_DIRECTIONS).astype(np.float32)
    return points[[int((single_precision @ direction).argmax()) for direction in directions]]


def _longest_distance(points: Array) -> float:
    return float(cdist(points, points).max())
