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
    word = colour.strip().lower()
    if word == METAL:
        part = replace(subject.part, coloured=False)
        return replace(subject, part=part, mesh=mesh, colour=METAL)
    try:
        rgb = ImageColor.getcolor(word, "RGB")
    except ValueError as error:
        raise InputError(
            f"{colour!r} is not a colour. Give --colour a name such as black or orange, "
            f"'#RRGGBB' in quotes, or {METAL}."
        ) from error
    mesh.colours[:] = np.clip(rgb, _DARKEST, _BRIGHTEST)
    red, green, blue = np.clip(rgb, 0, 255)
    part = replace(subject.part, coloured=True)
    return replace(subject, part=part, mesh=mesh, colour=f"#{red:02x}{green:02x}{blue:02x}")
