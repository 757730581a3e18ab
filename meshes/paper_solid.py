"""The demo object: a lopsided six-sided solid folded from one sheet of paper.

`python -m fs6d_edge.meshes.paper_solid FOLDER` writes its mesh and its printable sheet. Both
come from one drawing, so they cannot disagree. Lengths are in millimetres.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import trimesh
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon
from PIL import Image

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import homogeneous, unit


class _Disc(NamedTuple):
    x: float
    y: float
    radius: float
    is_hollow: bool = False


_Outline = list[tuple[float, float]]
# Shapes across a face, which runs from -1 to 1 in both directions.
_Motif = list[_Disc | _Outline]


class _Face(NamedTuple):
    corners: tuple[int, int, int, int]  # anticlockwise from outside
    hinged_on: int | None  # the earlier face with which it shares a fold
    ground: str
    ink: str
    motif: _Motif
    tabs: tuple[int, ...] = ()  # the edges that carry a glue tab


def _chevron(x: float) -> _Outline:
    return [(x, -0.7), (x + 0.27, -0.7), (x + 0.62, 0), (x + 0.27, 0.7), (x, 0.7), (x + 0.35, 0)]


_RING: _Motif = [
    _Disc(-0.25, 0.1, 0.62, is_hollow=True),
    _Disc(0.62, -0.55, 0.22),
    [(0.45, 0.25), (0.8, 0.25), (0.8, 0.8), (0.45, 0.8)],
]
_CHEVRONS: _Motif = [_chevron(-0.8), _chevron(-0.2)]
_STAIRS: _Motif = [
    [(-0.75, -0.72), (0.75, -0.72), (0.75, -0.25), (-0.75, -0.25)],
    [(-0.75, -0.3), (0.2, -0.3), (0.2, 0.25), (-0.3, 0.25), (-0.3, 0.72), (-0.75, 0.72)],
]
_DOTS: _Motif = [_Disc(-0.48, 0.05, 0.58), _Disc(0.25, -0.4, 0.33), _Disc(0.62, 0.42, 0.27)]
_TRIANGLE: _Motif = [[(-0.78, -0.72), (0.78, -0.72), (-0.55, 0.78)], _Disc(0.5, 0.45, 0.25)]
_FLAG: _Motif = [
    [(-0.75, -0.78), (-0.35, -0.78), (-0.35, -0.1), (0.8, 0.3), (-0.35, 0.78), (-0.75, 0.78)]
]
_FACES = (
    _Face((3, 2, 1, 0), hinged_on=None, ground="#1747b8", ink="#ffffff", motif=_RING),
    _Face((0, 1, 5, 4), hinged_on=0, ground="#ffd400", ink="#111111", motif=_CHEVRONS, tabs=(1, 2)),
    _Face((1, 2, 6, 5), hinged_on=0, ground="#d81e1e", ink="#ffffff", motif=_STAIRS, tabs=(1, 2)),
    _Face((2, 3, 7, 6), hinged_on=0, ground="#12964a", ink="#ffffff", motif=_DOTS, tabs=(1,)),
    _Face((3, 0, 4, 7), hinged_on=0, ground="#111111", ink="#ff8a00", motif=_TRIANGLE, tabs=(1, 2)),
    _Face((4, 5, 6, 7), hinged_on=3, ground="#ffffff", ink="#c4128f", motif=_FLAG),
)

_BASE = np.array([[-42, -31, 0], [42, -27, 0], [35, 29, 0], [-37, 35, 0]], float)
_APEX = np.array([-9, 7, 135.0])
# The top is the plane where point @ _TOP_NORMAL is _TOP_OFFSET.
_TOP_NORMAL = np.array([-0.22, 0.1, 1.0])
_TOP_OFFSET = 45.0

# A4's width and Letter's height, so that it fits both unscaled.
PAGE = (210.0, 279.0)
_PAGE_WIDTH, _PAGE_HEIGHT = PAGE
# The faces sit above the middle of the page, to leave room for the bar and the instructions.
_RAISED = 8
_TAB_WIDTH = 7
_TAB_TAPER = 9
_BAR_LENGTH = 100
_CUT_LINE_COLOUR = "#888888"
# In the texture, each face's colour goes on past its cut edges, for filtering.
_TEXTURE_BLEED = 1.5
_TEXTURE_DPI = 130
_MM_AN_INCH = 25.4
_POINTS_AN_INCH = 72


def corners() -> Array:
    """An oblique pyramid, cut by a tilted plane: the base's four corners, then the top's."""
    to_apex = _APEX - _BASE
    shares = (_TOP_OFFSET - _BASE @ _TOP_NORMAL) / (to_apex @ _TOP_NORMAL)
    return np.concatenate([_BASE, _BASE + to_apex * shares[:, None]])


def unfold() -> list[Array]:
    """Each face's corners on the page."""
    # As complex numbers, with which one product turns a face.
    placed: list[Array] = []
    for face in _FACES:
        flat = _in_own_plane(face)
        if face.hinged_on is not None:
            flat = _hinged(face, flat, _FACES[face.hinged_on], placed[face.hinged_on])
        placed.append(flat)
    outlines = np.stack([np.real(placed), np.imag(placed)], -1)
    middle = (outlines.min((0, 1)) + outlines.max((0, 1))) / 2
    return list(outlines - middle + [_PAGE_WIDTH / 2, _PAGE_HEIGHT / 2 + _RAISED])


def mesh() -> trimesh.Trimesh:
    """In metres, with the origin on the blue base and z up."""
    vertices = np.concatenate([corners()[list(face.corners)] for face in _FACES]) / 1000
    triangles = []
    for first in range(0, len(vertices), 4):
        triangles.append([first, first + 1, first + 2])
        triangles.append([first, first + 2, first + 3])
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=_texture(), metallicFactor=0.0)
    visual = trimesh.visual.TextureVisuals(uv=np.concatenate(unfold()) / PAGE, material=material)
    return trimesh.Trimesh(vertices, triangles, visual=visual, process=False)


def sheet() -> Figure:
    """The page to print, cut and fold."""
    figure, axes = _page()
    _draw_tabs(axes)
    _draw_faces(axes, bleed=0)
    for outline in unfold():
        axes.add_patch(Polygon(outline, fill=False, edgecolor=_CUT_LINE_COLOUR, linewidth=0.3))
    _draw_bar_and_words(axes)
    return figure


def _in_own_plane(face: _Face) -> Array:
    """A face's corners as complex numbers, with its first edge along the real axis."""
    points = corners()[list(face.corners)]
    offsets = points - points[0]
    across = unit(offsets[1])
    normal = unit(np.cross(offsets[1], offsets[2]))
    up = np.cross(normal, across)
    return offsets @ across + 1j * (offsets @ up)


def _hinged(face: _Face, flat: Array, parent: _Face, parent_on_page: Array) -> Array:
    """`flat` moved so that the edge which the face shares with `parent` lies on the parent's."""
    hinge = [corner for corner in face.corners if corner in parent.corners]
    start, end = (flat[face.corners.index(corner)] for corner in hinge)
    new_start, new_end = (parent_on_page[parent.corners.index(corner)] for corner in hinge)
    return (flat - start) * (new_end - new_start) / (end - start) + new_start


def _texture() -> Image.Image:
    figure, axes = _page()
    _draw_faces(axes, _TEXTURE_BLEED)
    figure.set_dpi(_TEXTURE_DPI)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())[..., :3])


def _page() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(_PAGE_WIDTH / _MM_AN_INCH, _PAGE_HEIGHT / _MM_AN_INCH))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, _PAGE_WIDTH), ylim=(0, _PAGE_HEIGHT))
    axes.set_axis_off()
    return figure, axes


def _draw_tabs(axes: Axes) -> None:
    for face, outline in zip(_FACES, unfold(), strict=True):
        for edge in face.tabs:
            start = outline[edge]
            end = outline[(edge + 1) % len(outline)]
            along = unit(end - start)
            out = np.array([along[1], -along[0]]) * _TAB_WIDTH
            taper = along * _TAB_TAPER
            tab = np.array([start, start + out + taper, end + out - taper, end])
            axes.add_patch(
                Polygon(tab, facecolor="#eeeeee", edgecolor=_CUT_LINE_COLOUR, linewidth=0.4)
            )


def _draw_faces(axes: Axes, bleed: float) -> None:
    """`bleed` carries each face's colour that far past its edges."""
    bleed_line_width = bleed * 2 * _POINTS_AN_INCH / _MM_AN_INCH
    for face, outline in zip(_FACES, unfold(), strict=True):
        # The low zorder keeps one face's bleed under its neighbours.
        axes.add_patch(Polygon(outline, color=face.ground, linewidth=bleed_line_width, zorder=0.5))
        axes.add_patch(Polygon(outline, facecolor=face.ground, linewidth=0))
        _draw_motif(axes, face, outline)


def _draw_motif(axes: Axes, face: _Face, outline: Array) -> None:
    square = homogeneous(np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]]))
    onto_page, *_ = np.linalg.lstsq(square, outline, rcond=None)
    scale = np.linalg.norm(onto_page[:2], axis=1).min()
    for shape in face.motif:
        if isinstance(shape, _Disc):
            x, y = np.array([shape.x, shape.y, 1]) @ onto_page
            radius = shape.radius * scale
            axes.add_patch(Circle((x, y), radius, facecolor=face.ink))
            if shape.is_hollow:
                axes.add_patch(Circle((x, y), radius / 2, facecolor=face.ground))
        else:
            axes.add_patch(Polygon(homogeneous(np.array(shape)) @ onto_page, facecolor=face.ink))


def _draw_bar_and_words(axes: Axes) -> None:
    middle = _PAGE_WIDTH / 2
    left = middle - _BAR_LENGTH / 2
    right = middle + _BAR_LENGTH / 2
    axes.plot([left, left, right, right], [24, 21, 21, 24], color="black", linewidth=0.8)
    axes.text(middle, 23, f"This bar must measure {_BAR_LENGTH} mm", ha="center", size=9)
    axes.text(middle, 262, "fs6d-edge demo object", ha="center", size=13)
    steps = (
        "Print at 100% (actual size). Cut round the outside, fold with the print facing out, "
        "glue the grey tabs inside."
    )
    axes.text(middle, 14, steps, ha="center", size=8)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    mesh().export(folder / "demo.glb")
    sheet().savefig(folder / "demo.pdf", metadata={"CreationDate": None})
