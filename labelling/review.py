"""What a person needs to check the labels, and to know what else to film."""

import itertools

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.drawing import BLACK, draw_text
from fs6d_edge.core.geometry import sphere_directions, unit
from fs6d_edge.core.images import tile
from fs6d_edge.core.parts import Part
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.evaluation.close_up import CloseUp

_SIDE_PX = 192
_COLUMNS = 8
# A thumbnail is this many times as wide as the part, which counts as at least so many pixels.
_PADDING = 1.4
_LEAST_PART_PX = 16
_OUTLINE_COLOUR = (255, 0, 255)
_HALF_COVERED = 127
_CAPTION_AT = (2, 0)
_CAPTION_SCALE = 0.85
# A direction has been seen if the cosine between it and some view is over this.
_SEEN_COSINE = np.cos(np.radians(25))
_DIRECTIONS = 500


def thumbnail(rgb: Array, mask: Array, caption: str) -> Array:
    """The part, with its labelled outline."""
    x, y, width, height = cv2.boundingRect(mask)
    centre = np.array([x + width / 2, y + height / 2])
    close_up = CloseUp(centre, _PADDING * max(width, height, _LEAST_PART_PX), _SIDE_PX)
    picture = close_up.cut_from(rgb)
    inside = close_up.cut_from(mask) > _HALF_COVERED
    loops, _ = cv2.findContours(inside.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    cv2.polylines(picture, loops, isClosed=True, color=_OUTLINE_COLOUR)
    draw_text(picture, caption, _CAPTION_AT, _CAPTION_SCALE, ground=BLACK)
    return picture


def contact_sheet(thumbnails: list[Array]) -> Array:
    """The thumbnails as one picture."""
    return tile(thumbnails, _COLUMNS)


def describe_viewpoints(part: Part, poses: list[Rigid]) -> str:
    """How much of the sphere was seen, and from which sides of the mesh nothing was."""
    viewpoints = _viewpoints(part, poses)
    covered = _is_seen(sphere_directions(_DIRECTIONS), viewpoints).mean()
    coverage = f"The views cover {covered:.0%} of all directions."
    missing = [
        _name_of(side) for side in _sides() if not _is_seen(unit(np.array(side, float)), viewpoints)
    ]
    if not missing:
        return coverage
    return f"{coverage} None is from the mesh's {', '.join(missing)}."


def _viewpoints(part: Part, poses: list[Rigid]) -> Array:
    """(n, 3) directions from the part to each camera, and all others from which it looks alike."""
    eyes = np.stack([part.as_unit_pose(pose).inverse().translation for pose in poses])
    turns = Rigid.from_matrix(part.unit_symmetries).rotation
    return (unit(eyes) @ turns).reshape(-1, 3)


def _is_seen(directions: Array, viewpoints: Array) -> Array:
    return (directions @ viewpoints.T).max(-1) > _SEEN_COSINE


def _sides() -> list[tuple[int, ...]]:
    """The signs of x, y and z towards each face of a box, and then towards each edge."""
    signs = list(itertools.product((1, 0, -1), repeat=3))
    faces = [side for side in signs if np.count_nonzero(side) == 1]
    edges = [side for side in signs if np.count_nonzero(side) == 2]
    return faces + edges


def _name_of(side: tuple[int, ...]) -> str:
    """Such as +x or -y+z."""
    symbols = {1: "+", -1: "-"}
    return "".join(symbols[sign] + axis for sign, axis in zip(side, "xyz", strict=True) if sign)
