"""Meshes to parts: their sizes, names, colours and counts of triangles."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

from fs6d_edge import Fs6dError
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.parts import Mesh
from fs6d_edge.meshes import mesh_sizes, paper_solid
from fs6d_edge.meshes.loading import join_meshes, load_part
from fs6d_edge.synthesis.templates import render_templates


@pytest.mark.parametrize("suffix", ["ply", "obj", "stl", "glb"])
def test_size_and_origin_are_the_files(tmp_path, suffix):
    path = tmp_path / f"p.{suffix}"
    trimesh.creation.box((10, 20, 20)).apply_translation((500, 0, -70)).export(path)
    part, mesh = load_part(path, "mm")
    assert part.diameter_m == pytest.approx(0.03)
    assert np.allclose(part.centre_m, [0.5, 0, -0.07])
    assert np.allclose(mesh.vertices.max(0), [1 / 6, 1 / 3, 1 / 3])
    assert not part.coloured


@pytest.mark.parametrize(
    ("name", "units", "extent_m", "coloured"),
    [
        ("ycb/006_mustard_bottle/textured.obj", "m", (0.0972, 0.0666, 0.1913), True),
        ("ycb/ycb_mustard_textured_metres.glb", None, (0.0972, 0.0666, 0.1913), True),
        ("ycb/ycb_power_drill_mm.stl", "mm", (0.1842, 0.1875, 0.0573), False),
        ("ycb/ycb_power_drill_vertexcolour_mm.ply", "mm", (0.1842, 0.1875, 0.0573), True),
        ("cad/featuretype.STL", "in", (0.127, 0.0635, 0.0349), False),
        ("cad/CesiumMilkTruck.glb", None, (4.869, 2.583, 2.792), True),
    ],
)
def test_real_meshes_load_with_their_size_and_colours(data, name, units, extent_m, coloured):
    part, mesh = load_part(data / "meshes" / name, units)
    assert part.extent_m == pytest.approx(extent_m, rel=2e-3)
    assert part.coloured == coloured
    images, _ = next(render_templates(mesh, 8))
    looks_coloured = np.ptp(images, axis=-1).max() > 30
    assert looks_coloured == coloured


def test_units_are_never_guessed(tmp_path):
    trimesh.creation.box((10, 20, 30)).export(tmp_path / "p.stl")
    with pytest.raises(Fs6dError, match="--units"):
        load_part(tmp_path / "p.stl", None)
    with pytest.raises(Fs6dError, match="outside 2 mm to 10 m"):
        load_part(tmp_path / "p.stl", "m")


def write_printed_box(path, image):
    visual = trimesh.visual.TextureVisuals(np.random.default_rng(0).random((8, 2)), image=image)
    box = trimesh.creation.box()
    trimesh.Trimesh(box.vertices, box.faces, visual=visual).export(path)


def test_a_texture_of_one_colour_counts_as_none(tmp_path):
    write_printed_box(tmp_path / "p.obj", Image.new("RGB", (8, 8), "red"))
    part, mesh = load_part(tmp_path / "p.obj", "m")
    assert not part.coloured
    assert len(mesh.textures) == 0


def test_a_missing_texture_is_an_error(tmp_path):
    image = Image.new("RGB", (8, 8), "red")
    image.paste("blue", (4, 0, 8, 8))
    write_printed_box(tmp_path / "p.obj", image)
    _, mesh = load_part(tmp_path / "p.obj", "m")
    assert mesh.textures[0, 0, 0].tolist() == [255, 0, 0]
    (texture,) = tmp_path.glob("*.png")
    texture.unlink()
    with pytest.raises(Fs6dError, match=texture.name):
        load_part(tmp_path / "p.obj", "m")


def triangle(height, *colours):
    """One triangle, with a flat texture for each colour. It wears the last of them."""
    corners = np.array([[0, 0, height], [1, 0, height], [0, 1, height]])
    mesh = Mesh.plain(corners, np.array([[0, 1, 2]]))
    if not colours:
        return mesh
    textures = np.stack([np.full((4, 4, 3), colour, np.uint8) for colour in colours])
    return replace(mesh, textures=textures, face_texture=np.array([len(colours) - 1], np.int16))


def test_joined_pieces_keep_their_own_triangles_and_textures():
    red = [255, 0, 0]
    green = [0, 255, 0]
    blue = [0, 0, 255]
    white = [255, 255, 255]
    pieces = [triangle(0), triangle(1, blue, red), triangle(2), triangle(3, green)]
    joined = join_meshes(pieces)
    assert joined.vertices[joined.faces].tolist() == [piece.vertices.tolist() for piece in pieces]
    middles = np.full((4, 3), 1 / 3)
    assert np.allclose(joined.albedo(np.arange(4), middles), [white, red, white, green])
    assert joined.faces.dtype == np.int32
    assert joined.face_texture.dtype == np.int16


def test_joined_plain_pieces_have_no_texture():
    joined = join_meshes([triangle(0), triangle(1)])
    assert len(joined.textures) == 0
    assert joined.face_texture.tolist() == [-1, -1]


def distances_between_corners(faces):
    return np.linalg.norm(faces[:, None] - faces[:, :, None], axis=-1)


def test_the_demo_sheet_folds_into_the_demo_bundles_mesh(demo):
    flat = np.array(paper_solid.unfold())
    solid = paper_solid.mesh()
    folded = solid.vertices.reshape(6, 4, 3) * 1000
    assert np.allclose(distances_between_corners(flat), distances_between_corners(folded))
    assert solid.volume > 0
    assert (flat.min((0, 1)) > 15).all()
    assert (paper_solid.PAGE - flat.max((0, 1)) > 15).all()
    assert np.allclose(demo.parts[0].extent_m, solid.extents)


@pytest.mark.parametrize(
    ("stem", "name"),
    [("M8\u00a0nut", "M8 nut"), ("a\u200bb\tc", "a_b c"), ("Öse 歯車", "Öse 歯車")],
)
def test_any_file_name_gives_a_bundle_that_loads(tmp_path, demo, stem, name):
    trimesh.creation.box((10, 20, 30)).export(tmp_path / f"{stem}.stl")
    part, _ = load_part(tmp_path / f"{stem}.stl", "mm")
    replace(demo, parts=[part]).save(tmp_path / "b.fs6d")
    assert part.name == Bundle.load(tmp_path / "b.fs6d").parts[0].name == name


def test_a_huge_stl_is_refused_from_its_header(tmp_path, monkeypatch):
    with (tmp_path / "huge.stl").open("wb") as file:
        file.write(b"solid".ljust(80) + (21_000_000).to_bytes(4, "little"))
        file.truncate(84 + 50 * 21_000_000)  # sparse
    monkeypatch.delattr(Path, "read_bytes")
    with pytest.raises(Fs6dError, match="over 20,000,000 triangles"):
        load_part(tmp_path / "huge.stl", "mm")


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "ply", "obj", "glb", "gltf"])
def test_triangles_are_counted_without_loading_them(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(mesh_sizes, "_BLOCK_BYTES", 1000 if kind == "ply" else 7)
    path = tmp_path / f"ball.{kind.removesuffix('_ascii')}"
    trimesh.creation.icosphere(1).export(path, file_type=kind)
    assert mesh_sizes.least_triangles(path) == 80


def test_each_copy_in_a_gltf_scene_counts(tmp_path):
    scene = trimesh.Scene({"box": trimesh.creation.box()})
    scene.graph.update("copy", geometry="box")
    scene.export(tmp_path / "two.glb")
    assert mesh_sizes.least_triangles(tmp_path / "two.glb") == 24
