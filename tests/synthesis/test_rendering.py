"""The rasteriser against OpenGL, and pasted scenes against their own truth."""

import numpy as np

from fs6d_edge.core.geometry import dehomogenise
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.meshes import paper_solid
from fs6d_edge.meshes.rasteriser import ALPHA, RGB, Rasteriser
from fs6d_edge.synthesis.scenes import render_scene
from tests.helpers import random_rotation


def test_the_rasteriser_agrees_with_pyrender(opengl, demo):
    K = np.array([[400, 0, 70.3], [0, 380, 60.6], [0, 0, 1]])
    rasteriser = Rasteriser(demo.mesh(0))
    rng = np.random.default_rng(0)
    renderer = opengl.Renderer(paper_solid.mesh(), K, (128, 128))
    renderer.scene.ambient_light = np.ones(3)
    for lamp in renderer.lamps:
        lamp.light.intensity = 0
    for _ in range(4):
        unit_pose = Rigid.from_parts(random_rotation(rng), np.array([-0.1, 0.05, 4]))
        pose = demo.parts[0].from_unit_pose(unit_pose)
        theirs, cover = renderer.render(pose.as_matrix(), np.zeros((128, 128, 3)))
        ours = rasteriser.gbuffer(unit_pose, K, 128)
        assert np.abs(ours[..., ALPHA] / 255 - cover).sum() < 0.015 * cover.sum()
        assert np.abs(ours[..., RGB] - theirs.astype(int))[cover == 1].mean() < 8


def test_a_scenes_boxes_are_those_of_its_poses(world, rng):
    K = np.array([[500, 0, 300], [0, 500, 250], [0, 0, 1.0]])
    (instance,) = render_scene(world, rng, K, (480, 640), [0], clutter=3).instances
    pixels = dehomogenise(instance.pose.apply(world.subjects[0].mesh.vertices) @ K.T)
    assert np.allclose(instance.box, [*pixels.min(0), *pixels.max(0)], atol=2)
