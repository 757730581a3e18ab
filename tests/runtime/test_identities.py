import numpy as np
import pytest

from fs6d_edge.core.geometry import roll
from fs6d_edge.core.parts import Part
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.symmetry import Axis, Symmetry
from fs6d_edge.runtime.clock import FrameClock
from fs6d_edge.runtime.identities import Identities
from fs6d_edge.runtime.poses import Pose
from tests.helpers import random_rotation, turned_by


def placed(part, rotation, sideways):
    """T_camera_object of a part that is eight diameters away."""
    unit_pose = Rigid.from_parts(rotation, np.array([sideways, 0, 8.0]))
    return part.from_unit_pose(unit_pose).as_matrix()


def nut(centre, folds=1):
    symmetry = Symmetry(Axis(np.array([0, 0, 1.0]), centre).turns(folds))
    return Part("nut", 0.05, centre, np.ones(3), False, symmetry=symmetry)


def assign(identities, matrices):
    return identities.assign([Pose("nut", 1.0, matrix, None, None, None) for matrix in matrices])


def test_tumbling_instances_never_flip_whatever_their_order_and_through_gaps(rng):
    part = nut(np.array([1.0, 2.0, 3.0]), folds=6)
    identities = Identities([part])
    rotations = np.stack([random_rotation(rng) for _ in range(2)])
    steps = np.stack([turned_by(rng, 5) for _ in range(2)])
    first_offsets = {}
    first_tracks = {}
    for frame in range(60):
        rotations = steps @ rotations
        # Each instance is missing from one frame in seven.
        shown = [instance for instance in rng.permutation(2) if frame % 7 != 3 + instance]
        truths = [placed(part, rotations[instance], sideways=instance) for instance in shown]
        look_alikes = [truth @ part.symmetry.discrete[rng.integers(6)] for truth in truths]
        poses = assign(identities, look_alikes)
        for instance, truth, pose in zip(shown, truths, poses, strict=True):
            offset = np.linalg.inv(truth) @ pose.T_camera_object
            assert np.allclose(first_offsets.setdefault(instance, offset), offset)
            assert first_tracks.setdefault(instance, pose.track) == pose.track
    for offset in first_offsets.values():
        assert np.allclose(Rigid.from_matrix(offset).apply(part.centre_m), part.centre_m)


def test_each_part_on_a_conveyor_gets_its_own_id():
    part = nut(np.zeros(3))
    identities = Identities([part])
    first_tracks = {}
    for frame in range(200):
        places = 0.2 * frame - 4 * np.arange(9) - 3
        in_view = np.flatnonzero(np.abs(places) < 3)
        poses = assign(identities, [placed(part, np.eye(3), x) for x in places[in_view]])
        for instance, pose in zip(in_view, poses, strict=True):
            assert first_tracks.setdefault(instance, pose.track) == pose.track
    assert list(first_tracks.values()) == list(range(1, 10))


def test_a_new_instance_takes_no_equivalent_from_another_track(rng):
    part = nut(np.zeros(3), folds=6)
    used = Identities([part])
    for angle in np.linspace(0, np.pi, 20):
        assign(used, [placed(part, roll(angle), sideways=-3)])
    elsewhere = placed(part, roll(rng.uniform(0, 2 * np.pi)), sideways=3)
    (newcomer,) = assign(used, [elsewhere])
    (alone,) = assign(Identities([part]), [elsewhere])
    assert newcomer.track == 2
    assert np.allclose(newcomer.T_camera_object, alone.T_camera_object)


@pytest.mark.parametrize("times", [(0, 5, 6), (0, 1, 2, 7, 12, 17)], ids=["faster", "slower"])
def test_motion_is_predicted_through_a_change_of_frame_rate(times):
    part = Part("nut", 0.05, np.zeros(3), np.ones(3), False)
    identities = Identities([part])
    clock = FrameClock()
    speed = 0.1
    for count, time in enumerate(times):
        seconds = clock.interval_to(time).seconds
        if count >= 2:
            (expected,) = identities.expected(seconds)
            assert expected.pose.translation[0] == pytest.approx(speed * time)
        T_camera_object = placed(part, np.eye(3), speed * time)
        identities.assign([Pose("nut", 1.0, T_camera_object, None, None, None)], seconds)
