"""A part's real colour or finish, stated by the user where its mesh has none."""

from dataclasses import replace

import numpy as np
from PIL import ImageColor

from fs6d_edge.core.errors import InputError
from fs6d_edge.synthesis.subject import METAL, Subject

# No real paint reflects nothing or everything.
_DARKEST = 25
_BRIGHTEST = 240


def with_colour(subject: Subject, colour: str) -> Subject:
    """`colour` is a CSS name, #RRGGBB or "metal". It replaces any colours that the mesh has."""
    mesh = subject.mesh.without_colours()
    if colour.strip().lower() == METAL:
        return replace(subject, part=replace(subject.part, coloured=False), mesh=mesh, colour=METAL)
    try:
        rgb = ImageColor.getcolor(colour.strip().lower(), "RGB")
    except ValueError as error:
        raise InputError(
            f"{colour!r} is not a colour. Give --colour a name such as black or orange, "
            f"'#RRGGBB' in quotes, or {METAL}."
        ) from error
    mesh.colours[:] = np.clip(rgb, _DARKEST, _BRIGHTEST)
    name = "#" + bytes(np.clip(rgb, 0, 255).tolist()).hex()
    return replace(subject, part=replace(subject.part, coloured=True), mesh=mesh, colour=name)
