"""What is settled of new objects: their symmetries, and that no two are twins."""

import re

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree
from trimesh.creation import box, cone, cylinder, extrude_triangulation, icosphere

from fs6d_edge import Fs6dError
from fs6d_edge.cli.inspect import inspect
from fs6d_edge.core.geometry import transform
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.training.preparing.new_subjects import prepare_subjects
from fs6d_edge.training.preparing.subjects import load_subjects
from tests.helpers import random_rotation


def symmetry_of(subjects, *specs):
    (subject,) = prepare_subjects(subjects, specs)
    return subject.part.symmetry


def flange(pegs):
    angles = np.arange(pegs) * 2 * np.pi / pegs
    places = np.column_stack([35 * np.cos(angles), 35 * np.sin(angles), np.full(pegs, 5)])
    studs = [cylinder(3, 12).apply_translation(place) for place in places]
    return trimesh.util.concatenate([cylinder(50, 10, sections=96), *studs])


def bracket(hand=1):
    """It has no symmetry, and `hand` -1 gives its mirror image."""
    arms = [
        box((60, 10, 10)).apply_translation((25, 0, 0)),
        box((10, 40, 10)).apply_translation((0, 15, 0)),
        box((10, 10, 25)).apply_translation((50, 0, 8)),
    ]
    return trimesh.util.concatenate(arms).apply_scale((1, 1, hand))


def circle(radius):
    angles = np.arange(64) * np.pi / 32
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def keyed_shaft(depth):
    """40 mm across and 60 long, with a keyway 8 mm wide along +x."""
    rim = circle(20)[2:-1]
    outline = np.vstack([[20 - depth, rim[0, 1]], rim, [20 - depth, rim[-1, 1]]])
    count = len(outline)
    fan = [[count, corner, (corner + 1) % count] for corner in range(count)]
    return extrude_triangulation(np.vstack([outline, [0, 0]]), fan, 60)


def pierced_disc(radius):
    """80 mm across and 3 thick, with a hole 20 mm from its centre."""
    rim = circle(40)
    hole = circle(radius) + np.array([20, 0])
    count = len(rim)
    faces = []
    for corner in range(count):
        following = (corner + 1) % count
        faces.append([corner, following, count + corner])
        faces.append([following, count + following, count + corner])
    return extrude_triangulation(np.vstack([rim, hole]), faces, 3)


def rough_egg(noise):
    egg = icosphere(3, 20).apply_scale((1, 1, 2))
    egg.vertices += np.random.default_rng(0).normal(0, noise, egg.vertices.shape)
    return egg


@pytest.fixture
def subjects(tmp_path):
    def load(askew=True, **meshes):
        """Each turned at random and far from its origin."""
        rng = np.random.default_rng(0)
        for name, mesh in meshes.items():
            rotation = random_rotation(rng) if askew else np.eye(3)
            pose = Rigid.from_parts(rotation, [300, 20, -50])
            mesh.copy().apply_transform(pose.as_matrix()).export(tmp_path / f"{name}.ply")
        return load_subjects([tmp_path / f"{name}.ply" for name in meshes], "mm")

    return load


@pytest.mark.parametrize(
    ("mesh", "poses"),
    [
        (box((30, 50, 90)), 4),
        (box((30, 30, 30)), 24),
        (cylinder(20, 15, sections=6), 12),
        (flange(7), 7),
        (flange(1), 1),
        (bracket(), 1),
    ],
)
def test_discrete_symmetries_are_found_and_lay_the_mesh_on_itself(subjects, mesh, poses):
    (subject,) = prepare_subjects(subjects(part=mesh))
    part = subject.part
    assert len(part.symmetry.discrete) == poses
    assert part.symmetry.spin is None
    vertices = subject.mesh.vertices * part.diameter_m + part.centre_m
    gaps, _ = KDTree(vertices).query(transform(part.symmetry.discrete, vertices))
    assert gaps.max() < 0.015 * part.diameter_m


@pytest.mark.parametrize(
    ("mesh", "description"),
    [
        (cone(20, 50, sections=64), "any turn about z"),
        (cylinder(20, 40, sections=64), "any turn about z, and end for end"),
    ],
)
def test_an_axis_of_revolution_is_found(subjects, mesh, description):
    symmetry = symmetry_of(subjects(askew=False, part=mesh))
    assert symmetry.describe() == description
    assert np.allclose(symmetry.spin.point[:2], [0.3, 0.02], atol=2e-4)


def test_a_painted_face_breaks_a_symmetry(subjects):
    mesh = box((30, 50, 90))
    mesh.unmerge_vertices()
    top = mesh.face_normals[:, 2].repeat(3) > 0.5
    mesh.visual.vertex_colors = np.where(top[:, None], [200, 0, 0], [200, 200, 200])
    symmetry = symmetry_of(subjects(askew=False, part=mesh))
    assert symmetry.describe().startswith("2-fold about z, 2")


def test_a_scanned_can_is_round_only_without_its_label(data, tmp_path):
    labelled = data / "meshes/ycb/005_tomato_soup_can/textured.obj"
    trimesh.load_mesh(labelled).export(tmp_path / "bare.stl")
    assert symmetry_of(load_subjects([labelled], "m")).describe() == "no symmetry"
    bare = symmetry_of(load_subjects([tmp_path / "bare.stl"], "m"))
    assert bare.describe().startswith("any turn about z")


def test_a_shallow_keyway_is_named_and_the_user_chooses(subjects):
    shaft = subjects(askew=False, shaft=keyed_shaft(0.7))
    with pytest.raises(Fs6dError, match=r"shaft=found.*shaft=none") as refusal:
        prepare_subjects(shaft)
    gap, x, y = re.search(r"by (\S+) mm between \((\S+), (\S+),", str(refusal.value)).groups()
    assert float(gap) == pytest.approx(0.7, abs=0.1)
    assert float(x) == pytest.approx(319.3, abs=0.2)
    assert abs(float(y) - 20) < 4
    assert symmetry_of(shaft, "shaft=found").describe().startswith("any turn about z")


def test_a_pinhole_needs_a_choice(subjects):
    with pytest.raises(Fs6dError, match="small feature"):
        prepare_subjects(subjects(part=pierced_disc(0.4)))


@pytest.mark.parametrize("mesh", [cylinder(20, 40, sections=16), rough_egg(0.1)])
def test_coarse_facets_and_noise_are_not_features(subjects, mesh):
    assert symmetry_of(subjects(part=mesh)).spin


def test_inspect_shows_the_choice_and_does_not_fail(tmp_path, capsys):
    cylinder(4, 80, sections=6).export(tmp_path / "bar.stl")
    inspect(tmp_path / "bar.stl", "mm", tmp_path / "bar.png")
    assert "--symmetry bar=found" in capsys.readouterr().out
    assert (tmp_path / "bar.png").exists()


def test_a_ball_is_refused(subjects):
    with pytest.raises(Fs6dError, match="same from every side"):
        prepare_subjects(subjects(ball=icosphere(3, 30)))


@pytest.mark.parametrize(
    ("spec", "poses"), [("none", 1), ("z:6", 6), ("nut=Z:3, x:2", 6), ("z:inf,x:2", 144)]
)
def test_a_stated_symmetry_overrides_the_search(subjects, spec, poses):
    (subject,) = prepare_subjects(subjects(askew=False, nut=cylinder(20, 15, sections=6)), [spec])
    assert len(subject.part.unit_symmetries) == poses
    assert np.allclose(subject.part.unit_symmetries[:, :3, 3], 0, atol=0.01)


@pytest.mark.parametrize("spec", ["w:2", "z:1", "bolt=z:2", "z:inf,x:3", "z:5,x:7", ""])
def test_an_impossible_symmetry_is_refused(subjects, spec):
    with pytest.raises(Fs6dError, match="--symmetry"):
        prepare_subjects(subjects(nut=cylinder(20, 15, sections=6)), [spec])


@pytest.mark.parametrize("mesh", [bracket(), flange(5)])
def test_parts_that_differ_only_in_size_are_refused_by_name(subjects, mesh):
    with pytest.raises(Fs6dError, match=r"small \(.*large \(.*but for size"):
        prepare_subjects(subjects(small=mesh, large=mesh.copy().apply_scale(1.6)))


@pytest.mark.parametrize(("first", "second"), [(bracket(), bracket(-1)), (flange(5), flange(6))])
def test_mirror_images_and_near_misses_are_not_twins(subjects, first, second):
    # Stating the symmetries spares the search for them.
    symmetries = ["first=none", "second=none"]
    assert len(prepare_subjects(subjects(first=first, second=second), symmetries)) == 2
