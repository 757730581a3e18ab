import re

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree
from trimesh.creation import box, cone, cylinder, extrude_triangulation, icosphere

from fs6d_edge import Fs6dError
from fs6d_edge.cli.inspect import inspect
from fs6d_edge.core.geometry import rigid, transform
from fs6d_edge.training.preparing.subjects import load_subjects
from fs6d_edge.training.preparing.vetting import vet
from tests.helpers import random_rotation


def flange(pegs):
    angles = np.arange(pegs) * 2 * np.pi / pegs
    places = np.column_stack([35 * np.cos(angles), 35 * np.sin(angles), np.full(pegs, 5)])
    studs = [cylinder(3, 12).apply_translation(place) for place in places]
    return trimesh.util.concatenate([cylinder(50, 10, sections=96), *studs])


def bracket(hand=1):
    arms = [((60, 10, 10), (25, 0, 0)), ((10, 40, 10), (0, 15, 0)), ((10, 10, 25), (50, 0, 8))]
    mesh = trimesh.util.concatenate([box(size).apply_translation(at) for size, at in arms])
    return mesh.apply_scale((1, 1, hand))


def circle(radius):
    angles = np.arange(64) * np.pi / 32
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def keyed_shaft(depth):
    """40 mm across and 60 long, with a keyway 8 mm wide along +x."""
    rim = circle(20)[2:-1]
    outline = np.vstack([[20 - depth, rim[0, 1]], rim, [20 - depth, rim[-1, 1]]])
    count = len(outline)
    fan = [[count, n, (n + 1) % count] for n in range(count)]
    return extrude_triangulation(np.vstack([outline, [0, 0]]), fan, 60)


def pierced_disc(radius):
    pairs = [(n, (n + 1) % 64) for n in range(64)]
    ring = [face for a, b in pairs for face in ([a, b, 64 + a], [b, 64 + b, 64 + a])]
    return extrude_triangulation(
        np.vstack([circle(40), circle(radius) + np.eye(2)[0] * 20]), ring, 3
    )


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
            T = rigid(random_rotation(rng) if askew else np.eye(3), [300, 20, -50])
            mesh.copy().apply_transform(T).export(tmp_path / f"{name}.ply")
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
    (subject,) = vet(subjects(part=mesh))
    part = subject.part
    assert len(part.symmetry.discrete) == poses and part.symmetry.spin is None
    vertices = subject.mesh.vertices * part.diameter_m + part.centre_m
    gaps = KDTree(vertices).query(transform(part.symmetry.discrete, vertices))[0]
    assert gaps.max() < 0.015 * part.diameter_m


@pytest.mark.parametrize(
    ("mesh", "flips"), [(cone(20, 50, sections=64), False), (cylinder(20, 40, sections=64), True)]
)
def test_an_axis_of_revolution_is_found(subjects, mesh, flips):
    symmetry = vet(subjects(False, part=mesh))[0].part.symmetry
    assert symmetry.describe() == "any turn about z" + ", and end for end" * flips
    assert np.allclose(symmetry.spin.point[:2], [0.3, 0.02], atol=2e-4)


def test_a_painted_face_breaks_a_symmetry(subjects):
    mesh = box((30, 50, 90))
    mesh.unmerge_vertices()
    top = mesh.face_normals[:, 2].repeat(3) > 0.5
    mesh.visual.vertex_colors = np.where(top[:, None], [200, 0, 0], [200, 200, 200])
    assert (
        vet(subjects(False, part=mesh))[0].part.symmetry.describe().startswith("2-fold about z, 2")
    )


def test_a_scanned_can_is_round_only_without_its_label(data, tmp_path):
    labelled = data / "meshes/ycb/005_tomato_soup_can/textured.obj"
    trimesh.load_mesh(labelled).export(tmp_path / "bare.stl")
    found = [vet(load_subjects([path], "m"))[0].part for path in (labelled, tmp_path / "bare.stl")]
    assert [part.symmetry.describe()[:16] for part in found] == ["no symmetry", "any turn about z"]


def test_a_shallow_keyway_is_named_and_the_user_chooses(subjects):
    shaft = subjects(False, shaft=keyed_shaft(0.7))
    with pytest.raises(Fs6dError, match=r"shaft=found.*shaft=none") as refusal:
        vet(shaft)
    gap, x, y = re.search(r"by (\S+) mm between \((\S+), (\S+),", str(refusal.value)).groups()
    assert float(gap) == pytest.approx(0.7, abs=0.1)
    assert float(x) == pytest.approx(319.3, abs=0.2) and abs(float(y) - 20) < 4
    assert vet(shaft, ["shaft=found"])[0].part.symmetry.describe().startswith("any turn about z")


def test_a_pinhole_needs_a_choice(subjects):
    with pytest.raises(Fs6dError, match="small feature"):
        vet(subjects(part=pierced_disc(0.4)))


@pytest.mark.parametrize("mesh", [cylinder(20, 40, sections=16), rough_egg(0.1)])
def test_coarse_facets_and_noise_are_not_features(subjects, mesh):
    assert vet(subjects(part=mesh))[0].part.symmetry.spin


def test_inspect_shows_the_choice_and_does_not_fail(tmp_path, capsys):
    cylinder(4, 80, sections=6).export(tmp_path / "bar.stl")
    inspect(tmp_path / "bar.stl", "mm", tmp_path / "bar.png")
    assert "--symmetry bar=found" in capsys.readouterr().out and (tmp_path / "bar.png").exists()


def test_a_ball_is_refused(subjects):
    with pytest.raises(Fs6dError, match="same from every side"):
        vet(subjects(ball=icosphere(3, 30)))


@pytest.mark.parametrize(
    ("spec", "poses"), [("none", 1), ("z:6", 6), ("nut=Z:3, x:2", 6), ("z:inf,x:2", 144)]
)
def test_a_stated_symmetry_overrides_the_search(subjects, spec, poses):
    (subject,) = vet(subjects(False, nut=cylinder(20, 15, sections=6)), [spec])
    assert len(subject.part.unit_symmetries) == poses
    assert np.allclose(subject.part.unit_symmetries[:, :3, 3], 0, atol=0.01)


@pytest.mark.parametrize("spec", ["w:2", "z:1", "bolt=z:2", "z:inf,x:3", "z:5,x:7", ""])
def test_an_impossible_symmetry_is_refused(subjects, spec):
    with pytest.raises(Fs6dError, match="--symmetry"):
        vet(subjects(nut=cylinder(20, 15, sections=6)), [spec])


@pytest.mark.parametrize("mesh", [bracket(), flange(5)])
def test_parts_that_differ_only_in_size_are_refused_by_name(subjects, mesh):
    with pytest.raises(Fs6dError, match=r"small \(.*large \(.*but for size"):
        vet(subjects(small=mesh, large=mesh.copy().apply_scale(1.6)))


@pytest.mark.parametrize("pair", [(bracket(), bracket(-1)), (flange(5), flange(6))])
def test_mirror_images_and_near_misses_are_not_twins(subjects, pair):
    assert len(vet(subjects(a=pair[0], b=pair[1]))) == 2
