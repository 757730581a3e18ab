"""`fs6d-edge samples`."""

import numpy as np
import trimesh

from fs6d_edge.core.images import read_image, write_image


def test_the_contact_sheet_shows_the_users_backgrounds(cli_here, tmp_path):
    trimesh.creation.box((30, 50, 90)).export(tmp_path / "box.stl")
    write_image(tmp_path / "cell/green.png", np.full((300, 400, 3), (0, 200, 0), np.uint8))
    cli_here("samples", "box.stl", "--units", "mm", "--backgrounds", "cell", "-o", "sheet.png")
    red, green, blue = read_image(tmp_path / "sheet.png")[:512].mean((0, 1))
    assert green > 1.3 * max(red, blue)
