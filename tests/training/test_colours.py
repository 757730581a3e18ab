"""What a part's colour is taken to be: the mesh's, none, or the user's."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from PIL import Image

from fs6d_edge import Fs6dError
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.bundle_archive import read_archive, write_archive
from fs6d_edge.training.preparing.new_subjects import prepare_subjects
from fs6d_edge.training.preparing.subjects import bundle_of, load_subjects, subjects_of

# Stating these spares the search for them.
NO_SYMMETRIES = ["block=none", "cone=none"]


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


def test_each_part_gets_its_stated_colour_and_the_bundle_keeps_it(parts, demo, tmp_path):
    stated = prepare_subjects(parts, NO_SYMMETRIES, colours=["block=Orange", "cone=metal"])
    bundle = bundle_of(stated, "large")
    # A bundle with no networks cannot be saved, but its manifest and meshes can.
    notes = replace(
        bundle.notes,
        activation_ranges=demo.notes.activation_ranges,
        int8_check=demo.notes.int8_check,
    )
    write_archive(tmp_path / "parts.fs6d", bundle.parts, notes, bundle.members)
    manifest, members = read_archive(tmp_path / "parts.fs6d")
    bundle = Bundle([entry.as_part() for entry in manifest.objects], manifest.notes, members)
    block, cone = subjects_of(bundle)
    assert block.colour == "#ffa500"
    assert block.part.coloured
    assert (block.mesh.colours == (240, 165, 25)).all()
    assert cone.is_metal
    assert not cone.part.coloured
    assert "; metal; " in cone.describe()
    assert bundle.notes.size == "large"
    assert bundle.detector_scale.focal_px == 44 * 12


def test_one_colour_holds_for_every_part(parts):
    stated = prepare_subjects(parts, NO_SYMMETRIES, colours=["#102030"])
    assert [subject.colour for subject in stated] == ["#102030", "#102030"]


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
        prepare_subjects(parts, colours=colours)
