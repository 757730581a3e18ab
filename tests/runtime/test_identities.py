import numpy as np

from fs6d_edge.core.geometry import rigid, roll
from fs6d_edge.core.parts import Part
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.symmetry import Axis, Symmetry
from fs6d_edge.runtime.identities import Identities
from fs6d_edge.runtime.poses import Pose
from tests.helpers import random_rotation, turned_by


def placed(part, rotation, sideways):
    """T_camera_object of a part that is eight diameters away."""
    unit_pose = Rigid.from_parts(rotation, np.array([sideways, 0, 8.0]))
    return part.from_unit_pose(unit_pose).as_matrix()


def test_tumbling_instances_never_flip_whatever_their_order_and_through_gaps(rng):
    centre = np.array([1.0, 2.0, 3.0])
    symmetry = Symmetry(Axis(np.eye(3)[2], centre).turns(6))
    part = Part("nut", 0.05, centre, np.ones(3), False, symmetry=symmetry)
    identities, offsets, tracks = Identities([part]), {}, {}
    rotations, steps = [random_rotation(rng) for _ in "ab"], [turned_by(rng, 5) for _ in "ab"]
    for frame in range(60):
        rotations = [step @ R for step, R in zip(steps, rotations, strict=True)]
        shown = [k for k in rng.permutation(2) if frame % 7 != 3 + k]
        truths = [placed(part, rotations[k], k) for k in shown]
        seen = [T @ symmetry.discrete[rng.integers(6)] for T in truths]
        poses = identities.assign([Pose("nut", 1.0, T, None, None, None) for T in seen])
        for k, truth, pose in zip(shown, truths, poses, strict=True):
            offset = np.linalg.inv(truth) @ pose.T_camera_object
            assert np.allclose(offsets.setdefault(k, offset), offset)
            assert tracks.setdefault(k, pose.track) == pose.track
    assert all(
        np.allclose(T @ [*centre, 1], rigid(np.eye(3), centre)[:, 3]) for T in offsets.values()
    )


def test_each_part_on_a_conveyor_gets_its_own_id():
    part = Part("nut", 0.05, np.zeros(3), np.ones(3), False)
    identities, tracks = Identities([part]), {}
    for frame in range(200):
        places = {n: x for n in range(9) if abs(x := 0.2 * frame - 4 * n - 3) < 3}
        poses = [placed(part, np.eye(3), x) for x in places.values()]
        found = identities.assign([Pose("nut", 1.0, T, None, None, None) for T in poses])
        for n, pose in zip(places, found, strict=True):
            assert tracks.setdefault(n, pose.track) == pose.track
    assert list(tracks.values()) == list(range(1, 10))


def test_a_new_instance_takes_no_equivalent_from_another_track(rng):
    symmetry = Symmetry(Axis(np.eye(3)[2], np.zeros(3)).turns(6))
    part = Part("nut", 0.05, np.zeros(3), np.ones(3), False, symmetry=symmetry)

    def shown(identities, angle, x):
        T = placed(part, roll(angle), x)
        return identities.assign([Pose("nut", 1.0, T, None, None, None)])[0]

    used = Identities([part])
    for angle in np.linspace(0, np.pi, 20):
        shown(used, angle, -3)
    angle = rng.uniform(0, 2 * np.pi)
    newcomer = shown(used, angle, 3)
    assert newcomer.track == 2
    assert np.allclose(
        newcomer.T_camera_object, shown(Identities([part]), angle, 3).T_camera_object
    )
