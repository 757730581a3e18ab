"""What a part's colour is taken to be: the mesh's, none, or the user's."""

import numpy as np
import pytest
import trimesh
from PIL import Image

from fs6d_edge import Fs6dError
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.training.preparing.subjects import bundle_of, load_subjects, subjects_of
from fs6d_edge.training.preparing.vetting import vet


@pytest.fixture
def parts(tmp_path):
    trimesh.creation.box((30, 50, 90)).export(tmp_path / "block.stl")
    trimesh.creation.cone(20, 70).export(tmp_path / "cone.stl")
    return load_subjects([tmp_path / "block.stl", tmp_path / "cone.stl"], "mm")


@pytest.mark.parametrize(("noise", "coloured"), [(0, False), (4, False), (60, True)])
def test_a_texture_of_one_flat_colour_counts_as_none(tmp_path, noise, coloured):
    rng = np.random.default_rng(0)
    pixels = np.array([180, 40, 40]) + rng.integers(0, noise + 1, (16, 16, 3))
    mesh = trimesh.creation.box((30, 50, 90))
    image = Image.fromarray(pixels.astype(np.uint8))
    mesh.visual = trimesh.visual.TextureVisuals(rng.random((8, 2)), image=image)
    mesh.export(tmp_path / "block.obj")
    (subject,) = load_subjects([tmp_path / "block.obj"], "mm")
    assert subject.part.coloured == coloured
    assert len(subject.mesh.textures) == coloured


def test_each_part_gets_its_stated_colour_and_the_bundle_keeps_it(parts, tmp_path):
    stated = vet(parts, colours=["block=Orange", "cone=metal"])
    bundle_of(stated, "large").save(tmp_path / "parts.fs6d")
    bundle = Bundle.load(tmp_path / "parts.fs6d")
    block, cone = subjects_of(bundle)
    assert block.colour == "#ffa500" and block.part.coloured
    assert (block.mesh.colours == (240, 165, 25)).all()
    assert cone.is_metal and not cone.part.coloured
    assert "; metal; " in cone.describe()
    assert bundle.notes.size == "large" and bundle.detector_scale.focal_px == 44 * 12


def test_one_colour_holds_for_every_part(parts):
    assert [subject.colour for subject in vet(parts, colours=["#102030"])] == ["#102030"] * 2


@pytest.mark.parametrize(
    ("colours", "cause"),
    [
        (["shiny"], "'shiny' is not a colour"),
        (["nut=red"], "--colour nut=red must name one object"),
        (["red", "blue"], "--colour red must name one object"),
    ],
)
def test_a_colour_that_cannot_be_read_is_refused(parts, colours, cause):
    with pytest.raises(Fs6dError, match=cause):
        vet(parts, colours=colours)
