"""Procedural objects, made anew from a seed."""

from dataclasses import replace

import numpy as np

from fs6d_edge.core.parts import Part
from fs6d_edge.synthesis.backdrops import procedural_backdrop
from fs6d_edge.synthesis.clutter import random_solid
from fs6d_edge.synthesis.lighting import random_colour
from fs6d_edge.synthesis.world import Subject


def procedural_subjects(count: int, seed: int) -> list[Subject]:
    """In turn: printed, painted and colourless."""
    rng, subjects = np.random.default_rng(seed), []
    for index in range(count):
        printed, colourless = index % 3 == 0, index % 3 == 2
        mesh = random_solid(rng, procedural_backdrop(rng, []) if printed else None)
        if colourless:
            mesh = replace(mesh, colours=np.full_like(mesh.colours, 255))
        elif not printed:
            mesh = replace(mesh, colours=(mesh.colours * random_colour(rng)).astype(np.uint8))
        extent = np.ptp(mesh.vertices, axis=0)
        part = Part(f"shape-{index}", 1.0, np.zeros(3), extent, coloured=not colourless)
        subjects.append(Subject(part, mesh, distances=(1.8, 9.0)))
    return subjects
