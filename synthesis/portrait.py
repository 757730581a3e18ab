"""A part from four sides, with its file's origin and axes."""

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import dehomogenise, unit
from fs6d_edge.core.parts import Mesh, Part
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.meshes.rasteriser import Rasteriser
from fs6d_edge.synthesis.templates import shade_plainly

_SIDE, _DISTANCE = 300, 8.0
_EYES = ((1, -0.6, 0.6), (-0.6, 1, 0.6), (-1, -0.6, 0.3), (0.3, -0.5, -1))
_COLOURS = ((255, 60, 60), (40, 220, 40), (80, 140, 255))
# In diameters. An origin further off would leave the part a speck, so the axes go at its centre.
_FURTHEST_ORIGIN = 1.5


def portrait(part: Part, mesh: Mesh) -> Array:
    origin, rasteriser = -part.centre_m / part.diameter_m, Rasteriser(mesh)
    near = np.linalg.norm(origin) < _FURTHEST_ORIGIN
    axes = origin * near + np.eye(4, 3) * 0.6  # the three tips, then the origin
    sheet = np.hstack([_view(rasteriser, unit(np.array(eye, float)), axes) for eye in _EYES])
    caption = "axes at the file's origin" if near else "axes at the centre: the origin is far off"
    _text(sheet, f"{part.name.encode('ascii', 'replace').decode()}: {caption}", (8, 20), (255,) * 3)
    return sheet


def _view(rasteriser: Rasteriser, eye: Array, axes: Array) -> Array:
    right = unit(np.cross([0, 0, 1], eye))
    R, t = np.stack([right, np.cross(right, eye), -eye]), np.array([0, 0, _DISTANCE])
    rays = dehomogenise(
        np.concatenate(
            [axes @ R.T + t, rasteriser.homogeneous_pixels(Rigid.from_parts(R, t), np.eye(3))]
        )
    )
    low, high = rays.min(0), rays.max(0)
    focal = 0.78 * _SIDE / (high - low).max()
    centre = _SIDE / 2 + np.array([0, 10]) - focal * (low + high) / 2
    K = np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])
    image = shade_plainly(rasteriser.gbuffer(Rigid.from_parts(R, t), K, _SIDE))
    *tips, origin = (tuple(p) for p in (rays[:4] * focal + centre).round().astype(int).tolist())
    for tip, name, colour in zip(tips, "xyz", _COLOURS, strict=True):
        cv2.arrowedLine(image, origin, tip, colour, 2, cv2.LINE_AA, tipLength=0.08)
        _text(image, name, (tip[0] + 4, tip[1] - 4), colour)
    return image


def _text(image: Array, text: str, at: tuple[int, int], colour: tuple[int, ...]) -> None:
    cv2.putText(image, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA)
