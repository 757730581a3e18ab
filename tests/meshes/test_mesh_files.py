"""Meshes as people's tools save them."""

import numpy as np
import pytest
import trimesh
from PIL import Image

from fs6d_edge import Fs6dError
from fs6d_edge.core.images import read_image
from fs6d_edge.meshes.loading import load_part
from fs6d_edge.synthesis.templates import render_templates
from tests.helpers import hiding, mutations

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
    return next(render_templates(mesh, 12))[0].astype(int)


def shows(mesh, channel):
    pixels = pictures(mesh)
    return (pixels[..., channel] - np.delete(pixels, channel, -1).max(-1) > 80).sum() > 500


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
    assert part.describe_size() == "30.0 × 20.0 × 10.0 mm" and part.name == "Pièce Une"
    assert shows(mesh, 0) and shows(mesh, 2) and not shows(mesh, 1)


def test_an_obj_that_starts_with_a_byte_order_mark_and_a_vertex_keeps_that_vertex(tmp_path):
    (tmp_path / "p.obj").write_text(
        "v 0 0 0\nv 30 0 0\nv 0 20 0\nv 0 0 10\nf 1 2 3\nf 1 2 4\n", encoding="utf-8-sig"
    )
    assert load_part(tmp_path / "p.obj", "mm")[0].describe_size() == "30.0 × 20.0 × 10.0 mm"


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
    Image.new("RGB", (8, 8), "red").save(tmp_path / "t.png")
    assert shows(load_part(tmp_path / "p.ply", "mm")[1], 0)


def test_winding_collapsed_faces_and_a_far_origin_change_no_picture(tmp_path):
    box = trimesh.creation.box((10, 20, 30))
    box.export(tmp_path / "clean.stl")
    faces = np.concatenate([box.faces[::2], box.faces[1::2, ::-1], [[0, 8, 8]]])
    vertices = np.concatenate([box.vertices, [[900, 0, 0]]]) + 1e7
    trimesh.Trimesh(vertices, faces, process=False).export(tmp_path / "rough.STL", "stl_ascii")
    (_, clean), (part, rough) = (
        load_part(tmp_path / name, "mm") for name in ("clean.stl", "rough.STL")
    )
    assert np.allclose(part.centre_m, 1e4) and np.abs(pictures(clean) - pictures(rough)).mean() < 2


def test_a_glbs_nodes_keep_their_places_and_their_kinds_of_colour(tmp_path):
    painted, plain = trimesh.creation.box((0.1, 0.1, 0.1)), trimesh.creation.box((0.1, 0.1, 0.1))
    painted.visual.vertex_colors = (0, 255, 0, 255)
    plain.visual = trimesh.visual.TextureVisuals(
        material=trimesh.visual.material.PBRMaterial(baseColorFactor=(255, 0, 0, 255))
    )
    scene = trimesh.Scene(painted)
    scene.add_geometry(plain, transform=trimesh.transformations.translation_matrix((0.2, 0, 0)))
    scene.export(tmp_path / "p.glb")
    part, mesh = load_part(tmp_path / "p.glb", None)
    assert np.allclose(part.extent_m, (0.3, 0.1, 0.1)) and shows(mesh, 0) and shows(mesh, 1)


def test_a_dense_mesh_is_thinned_and_looks_the_same(tmp_path):
    for name, level in (("coarse.stl", 4), ("dense.stl", 7)):
        trimesh.creation.icosphere(level).apply_scale((10, 20, 30)).export(tmp_path / name)
    (_, coarse), (part, dense) = (
        load_part(tmp_path / name, "mm") for name in ("coarse.stl", "dense.stl")
    )
    assert len(dense.faces) < 200_000 and part.diameter_m == pytest.approx(0.06, rel=1e-3)
    assert np.abs(pictures(coarse) - pictures(dense)).mean() < 2


def test_points_alone_and_a_wrong_unit_are_named(tmp_path):
    trimesh.PointCloud(np.eye(3)).export(tmp_path / "cloud.ply")
    with pytest.raises(Fs6dError, match=r"cloud\.ply holds only points"):
        load_part(tmp_path / "cloud.ply", "mm")
    trimesh.creation.box((0.02, 0.05, 0.1)).export(tmp_path / "p.stl")
    with pytest.raises(Fs6dError, match=r"0\.0 × 0\.1 × 0\.1 mm.*--units m\b"):
        load_part(tmp_path / "p.stl", "mm")


def test_a_step_file_is_read_in_its_own_unit(tmp_path, cli):
    from pathlib import Path

    wedge = Path(__file__).parents[1] / "fixtures/wedge_inches.step"
    assert "[step]" in cli("inspect", wedge, prelude=hiding("cascadio"), status=1).stderr
    pytest.importorskip("cascadio")
    assert "25.4 × 50.8 × 76.2 mm" in cli("inspect", wedge).stdout


def test_inspect_shows_size_origin_and_symmetry_with_a_picture(cli, tmp_path, demo):
    trimesh.creation.cylinder(10, 40).apply_translation((30, 0, 0)).export(tmp_path / "pin.stl")
    text = cli("inspect", "pin.stl", "--units", "mm").stdout
    assert all(
        words in text
        for words in ("20.0 × 20.0 × 40.0 mm", "about z", "x 20.0 to 40.0", "20.0 mm outside")
    )
    assert read_image(tmp_path / "pin.inspect.png").std() > 20
    assert "demo: " in cli("inspect", demo.source, prelude=hiding("numba", "torch")).stdout


@pytest.mark.parametrize("kind", ["obj", "ply", "stl", "glb"])
def test_any_damage_gives_a_mesh_or_our_error(tmp_path, rng, kind):
    data = trimesh.creation.box((10, 20, 30)).export(file_type=kind)
    for damaged in mutations(data.encode() if isinstance(data, str) else data, rng, 5):
        (path := tmp_path / f"p.{kind}").write_bytes(damaged)
        try:
            assert np.abs(load_part(path, "mm")[1].vertices).max() < 0.6
        except Fs6dError as error:
            assert path.name in str(error)
