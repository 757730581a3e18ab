"""Meshes as people's tools save them."""

import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

from fs6d_edge import Fs6dError
from fs6d_edge.core.images import read_image
from fs6d_edge.meshes.loading import load_part
from fs6d_edge.synthesis.templates import render_templates
from tests.helpers import hiding, mutations

RED, GREEN, BLUE = range(3)
OBJ = """mtllib Pièce Une.mtl
v 0 0 0
v 30 0 0
v 30 20 0
v 0 20 0
v 0 0 10
vt 1.25 -0.75
vt 1.3 -0.75
vt 1.25 -0.7
usemtl printed
f 1/1 2/2 3/3
usemtl blue
f 1/1 4/2 3/3
f 1/1 2/2 5/3
"""
MTL = "newmtl printed\nKd 1 1 1\nmap_Kd {}\nnewmtl blue\nKd 0 0 1\n"


def pictures(mesh):
    images, _ = next(render_templates(mesh, 12))
    return images.astype(int)


def mean_difference(mesh, other):
    return np.abs(pictures(mesh) - pictures(other)).mean()


def shows(mesh, channel):
    pixels = pictures(mesh)
    lead = pixels[..., channel] - np.delete(pixels, channel, -1).max(-1)
    return (lead > 80).sum() > 500


@pytest.fixture
def obj(tmp_path):
    def write(texture="Textures\\Red.PNG", obj=OBJ, **saving):
        (tmp_path / "textures").mkdir(exist_ok=True)
        image = Image.new("RGB", (16, 16), "green")
        image.paste("red", (0, 8, 8, 16))
        image.save(tmp_path / "textures/red.png")
        image.save(tmp_path / "red map.png")
        (tmp_path / "Pièce Une.mtl").write_text(MTL.format(texture), **saving)
        (tmp_path / "Pièce Une.OBJ").write_text(obj, **saving)
        return tmp_path / "Pièce Une.OBJ"

    return write


@pytest.mark.parametrize(
    "texture", ["Textures\\Red.PNG", "C:\\Users\\me\\red map.png", "-s 1 1 1 red map.png"]
)
@pytest.mark.parametrize("saving", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_an_obj_keeps_both_materials_and_wraps_its_uvs(obj, texture, saving):
    part, mesh = load_part(obj(texture, **saving), "mm")
    assert part.describe_size() == "30.0 × 20.0 × 10.0 mm"
    assert part.name == "Pièce Une"
    assert shows(mesh, RED)
    assert shows(mesh, BLUE)
    assert not shows(mesh, GREEN)


def test_an_obj_that_starts_with_a_byte_order_mark_and_a_vertex_keeps_that_vertex(tmp_path):
    (tmp_path / "p.obj").write_text(
        "v 0 0 0\nv 30 0 0\nv 0 20 0\nv 0 0 10\nf 1 2 3\nf 1 2 4\n", encoding="utf-8-sig"
    )
    part, _ = load_part(tmp_path / "p.obj", "mm")
    assert part.describe_size() == "30.0 × 20.0 × 10.0 mm"


def test_a_damaged_texture_is_an_error(obj, tmp_path):
    path = obj("red map.png")
    (tmp_path / "red map.png").write_bytes((tmp_path / "red map.png").read_bytes()[:50])
    with pytest.raises(Fs6dError, match=r"red map\.png, which is damaged"):
        load_part(path, "mm")


def test_a_ply_finds_its_texture_or_says_that_it_is_missing(tmp_path):
    properties = "".join(
        f"property float {name}\n" for name in ("x", "y", "z", "texture_u", "texture_v")
    )
    (tmp_path / "p.ply").write_text(
        f"ply\nformat ascii 1.0\ncomment TextureFile t.png\nelement vertex 3\n{properties}"
        "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
        "0 0 0 0 0\n30 0 5 1 0\n0 20 0 0 1\n3 0 1 2\n"
    )
    with pytest.raises(Fs6dError, match=r"t\.png, which is missing"):
        load_part(tmp_path / "p.ply", "mm")
    image = Image.new("RGB", (8, 8), "red")
    image.paste("blue", (4, 0, 8, 8))
    image.save(tmp_path / "t.png")
    _, mesh = load_part(tmp_path / "p.ply", "mm")
    assert shows(mesh, RED)
    assert shows(mesh, BLUE)


def test_winding_collapsed_faces_and_a_far_origin_change_no_picture(tmp_path):
    box = trimesh.creation.box((10, 20, 30))
    box.export(tmp_path / "clean.stl")
    faces = np.concatenate([box.faces[::2], box.faces[1::2, ::-1], [[0, 8, 8]]])
    vertices = np.concatenate([box.vertices, [[900, 0, 0]]]) + 1e7
    trimesh.Trimesh(vertices, faces, process=False).export(tmp_path / "rough.STL", "stl_ascii")
    _, clean = load_part(tmp_path / "clean.stl", "mm")
    part, rough = load_part(tmp_path / "rough.STL", "mm")
    assert np.allclose(part.centre_m, 1e4)
    assert mean_difference(clean, rough) < 2


def test_a_glbs_nodes_keep_their_places_and_their_kinds_of_colour(tmp_path):
    painted = trimesh.creation.box((0.1, 0.1, 0.1))
    plain = trimesh.creation.box((0.1, 0.1, 0.1))
    painted.visual.vertex_colors = (0, 255, 0, 255)
    plain.visual = trimesh.visual.TextureVisuals(
        material=trimesh.visual.material.PBRMaterial(baseColorFactor=(255, 0, 0, 255))
    )
    scene = trimesh.Scene(painted)
    scene.add_geometry(plain, transform=trimesh.transformations.translation_matrix((0.2, 0, 0)))
    scene.export(tmp_path / "p.glb")
    part, mesh = load_part(tmp_path / "p.glb", None)
    assert np.allclose(part.extent_m, (0.3, 0.1, 0.1))
    assert shows(mesh, RED)
    assert shows(mesh, GREEN)


def test_a_dense_mesh_is_thinned_and_looks_the_same(tmp_path):
    for name, level in (("coarse.stl", 4), ("dense.stl", 7)):
        trimesh.creation.icosphere(level).apply_scale((10, 20, 30)).export(tmp_path / name)
    _, coarse = load_part(tmp_path / "coarse.stl", "mm")
    part, dense = load_part(tmp_path / "dense.stl", "mm")
    assert len(dense.faces) < 200_000
    assert part.diameter_m == pytest.approx(0.06, rel=1e-3)
    assert mean_difference(coarse, dense) < 2


def test_points_alone_and_a_wrong_unit_are_named(tmp_path):
    trimesh.PointCloud(np.eye(3)).export(tmp_path / "cloud.ply")
    with pytest.raises(Fs6dError, match=r"cloud\.ply holds only points"):
        load_part(tmp_path / "cloud.ply", "mm")
    trimesh.creation.box((0.02, 0.05, 0.1)).export(tmp_path / "p.stl")
    with pytest.raises(Fs6dError, match=r"0\.0 × 0\.1 × 0\.1 mm.*--units m\b"):
        load_part(tmp_path / "p.stl", "mm")


def test_a_step_file_is_read_in_its_own_unit(cli_here, monkeypatch):
    wedge = Path(__file__).parents[1] / "fixtures/wedge_inches.step"
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "cascadio", None)
        assert "[step]" in cli_here("inspect", wedge, status=1).stderr
    pytest.importorskip("cascadio")
    assert "25.4 × 50.8 × 76.2 mm" in cli_here("inspect", wedge).stdout


def test_inspect_shows_size_origin_and_symmetry_with_a_picture(cli_here, tmp_path):
    trimesh.creation.cylinder(10, 40).apply_translation((30, 0, 0)).export(tmp_path / "pin.stl")
    text = cli_here("inspect", "pin.stl", "--units", "mm").stdout
    for words in ("20.0 × 20.0 × 40.0 mm", "about z", "x 20.0 to 40.0", "20.0 mm outside"):
        assert words in text
    assert read_image(tmp_path / "pin.inspect.png").std() > 20


def test_inspect_reads_a_bundle_without_the_training_extra(cli, demo):
    assert "demo: " in cli("inspect", demo.source, prelude=hiding("numba", "torch")).stdout


@pytest.mark.parametrize("kind", ["obj", "ply", "stl", "glb"])
def test_any_damage_gives_a_mesh_or_our_error(tmp_path, rng, kind):
    path = tmp_path / f"p.{kind}"
    trimesh.creation.box((10, 20, 30)).export(path)
    for damaged in mutations(path.read_bytes(), rng, 5):
        path.write_bytes(damaged)
        try:
            _, mesh = load_part(path, "mm")
        except Fs6dError as error:
            assert path.name in str(error)
        else:
            assert np.abs(mesh.vertices).max() < 0.6
