"""Grouping points by the cell of a cubic grid in which they lie."""

import numpy as np

from fs6d_edge.core.arrays import Array


def cell_numbers(cells: Array, cells_a_side: int) -> Array:
    """One number for each of (n, 3) whole coordinates, which is far quicker to sort than rows."""
    return cells.astype(np.int64) @ cells_a_side ** np.arange(3)


def unit_frame_cells(points: Array, cells_a_diameter: int) -> Array:
    """The number of the cell that holds each of (n, 3) points of the unit frame."""
    return cell_numbers(np.floor((points + 1) * cells_a_diameter), 2 * cells_a_diameter + 1)


def first_in_each(cells: Array) -> Array:
    """The index of one point for each different cell number."""
    _, firsts = np.unique(cells, return_index=True)
    return firsts
