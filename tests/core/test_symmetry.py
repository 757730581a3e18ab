import numpy as np
import pytest

from fs6d_edge.core.geometry import rigid, unit
from fs6d_edge.core.symmetry import Axis, Symmetry
from tests.helpers import random_rotation

ENTRY = {
    "symmetries_discrete": [[1, 0, 0, 0, 0, -1, 0, 0, 0, 0, -1, 80, 0, 0, 0, 1]],
    "symmetries_continuous": [{"axis": [0, 0, 1], "offset": [50, 0, 0]}],
}


def test_a_continuous_symmetry_keeps_its_axis_still():
    table = Symmetry.from_bop(ENTRY).as_table()
    assert len(table) == 144
    assert np.allclose(table[0], np.eye(4))
    assert np.allclose(table @ [0.05, 0, 0.04, 1], [0.05, 0, 0.04, 1])


def test_bops_entry_is_written_as_it_was_read():
    again = Symmetry.from_bop(ENTRY).as_bop()
    assert again["symmetries_continuous"] == ENTRY["symmetries_continuous"]
    assert np.allclose(again["symmetries_discrete"], ENTRY["symmetries_discrete"])


def test_the_nearest_equivalent_undoes_any_turn_and_flip(rng):
    symmetry = Symmetry.from_bop(ENTRY)
    T = rigid(random_rotation(rng), rng.normal(size=3))
    alike = T @ symmetry.spin.turn(rng.uniform(0, 7)) @ symmetry.discrete[rng.integers(2)]
    assert np.allclose(symmetry.nearest(alike, T[:3, :3]), T)


@pytest.mark.parametrize("angle", [0.1, 2.0, np.pi])
def test_a_turn_gives_back_its_axis(rng, angle):
    axis = Axis(unit(rng.normal(size=3)), rng.normal(size=3))
    found = Axis.from_turn(axis.turn(angle), axis.point + np.cross(axis.direction, [1, 2, 3]))
    assert abs(found.direction @ axis.direction) == pytest.approx(1)
    assert np.allclose(found.point, axis.point)
