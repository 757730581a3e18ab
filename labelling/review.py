"""What a person needs to check the labels, and to know what else to film."""

import itertools

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import sphere_directions, unit
from fs6d_edge.core.images import tile
from fs6d_edge.core.parts import Part
from fs6d_edge.core.rigid import Rigid

_SIDE, _COLUMNS = 192, 8
_SEEN_WITHIN = np.cos(np.radians(25))


def thumbnail(rgb: Array, mask: Array, caption: str) -> Array:
    """The part, with its labelled outline."""
    x, y, width, height = cv2.boundingRect(mask)
    scale = _SIDE / (1.4 * max(width, height, 16))
    shift = _SIDE / 2 - scale * np.array([x + width / 2, y + height / 2])
    M = np.column_stack([np.eye(2) * scale, shift])
    image, inside = (cv2.warpAffine(picture, M, (_SIDE, _SIDE)) for picture in (rgb, mask))
    loops = cv2.findContours((inside > 127).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    cv2.drawContours(image, loops, -1, (255, 0, 255))
    cv2.rectangle(image, (0, 0), (9 * len(caption) + 6, 16), (0, 0, 0), -1)
    cv2.putText(image, caption, (3, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.42, (255,) * 3, 1, cv2.LINE_AA)
    return image


def contact_sheet(thumbnails: list[Array]) -> Array:
    return tile(thumbnails, _COLUMNS)


def describe_viewpoints(part: Part, poses: list[Rigid]) -> str:
    """How much of the sphere was seen, and from which sides of the mesh nothing was."""
    eyes = unit(np.stack([part.as_unit_pose(pose).inverse().translation for pose in poses]))
    eyes = (eyes @ part.unit_symmetries[:, :3, :3]).reshape(-1, 3)
    covered = ((sphere_directions(500) @ eyes.T).max(1) > _SEEN_WITHIN).mean()
    # Faces first, then edges.
    sides = sorted(itertools.product((1, 0, -1), repeat=3), key=np.count_nonzero)[1:19]
    missing = [
        "".join(f"{'-+'[n > 0]}{axis}" for n, axis in zip(side, "xyz", strict=True) if n)
        for side in sides
        if (eyes @ unit(np.array(side, float))).max() < _SEEN_WITHIN
    ]
    lacking = f" None is from the mesh's {', '.join(missing)}." * bool(missing)
    return f"The views cover {covered:.0%} of all directions.{lacking}"
