"""The demo object: a lopsided six-sided solid folded from one sheet of paper.

`python -m fs6d_edge.meshes.paper_solid FOLDER` writes its mesh and its printable sheet. Both
come from one drawing, so they cannot disagree. Lengths are in millimetres.
"""

import sys
from pathlib import Path

import numpy as np
import trimesh
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon
from PIL import Image

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import homogeneous, unit

# A4's width and Letter's height, so that it fits both unscaled.
PAGE = (210.0, 279.0)
_BASE = np.array([[-42, -31, 0], [42, -27, 0], [35, 29, 0], [-37, 35, 0]], float)
_APEX = np.array([-9, 7, 135.0])
_TOP_PLANE = np.array([-0.22, 0.1, 1.0]), 45.0
# Corners anticlockwise from outside; the face that it hinges on; ground, ink and motif.
_FACES = (
    ((3, 2, 1, 0), None, "#1747b8", "#ffffff", "ring"),
    ((0, 1, 5, 4), 0, "#ffd400", "#111111", "chevrons"),
    ((1, 2, 6, 5), 0, "#d81e1e", "#ffffff", "stairs"),
    ((2, 3, 7, 6), 0, "#12964a", "#ffffff", "dots"),
    ((3, 0, 4, 7), 0, "#111111", "#ff8a00", "triangle"),
    ((4, 5, 6, 7), 3, "#ffffff", "#c4128f", "flag"),
)
# Face, then the edge that carries a glue tab.
_TABS = ((1, 1), (2, 1), (3, 1), (4, 1), (1, 2), (2, 2), (4, 2))
# Polygons, and discs as (x, y, radius), across a face from -1 to 1.
_MOTIFS: dict[str, list[list[float]]] = {
    "ring": [[-0.25, 0.1, 0.62], [0.62, -0.55, 0.22], [0.45, 0.25, 0.8, 0.25, 0.8, 0.8, 0.45, 0.8]],
    "chevrons": [
        [x, -0.7, x + 0.27, -0.7, x + 0.62, 0, x + 0.27, 0.7, x, 0.7, x + 0.35, 0]
        for x in (-0.8, -0.2)
    ],
    "stairs": [
        [-0.75, -0.72, 0.75, -0.72, 0.75, -0.25, -0.75, -0.25],
        [-0.75, -0.3, 0.2, -0.3, 0.2, 0.25, -0.3, 0.25, -0.3, 0.72, -0.75, 0.72],
    ],
    "dots": [[-0.48, 0.05, 0.58], [0.25, -0.4, 0.33], [0.62, 0.42, 0.27]],
    "triangle": [[-0.78, -0.72, 0.78, -0.72, -0.55, 0.78], [0.5, 0.45, 0.25]],
    "flag": [[-0.75, -0.78, -0.35, -0.78, -0.35, -0.1, 0.8, 0.3, -0.35, 0.78, -0.75, 0.78]],
}


def corners() -> Array:
    """An oblique pyramid, cut by a tilted plane."""
    normal, offset = _TOP_PLANE
    rising = _APEX - _BASE
    return np.concatenate(
        [_BASE, _BASE + rising * ((offset - _BASE @ normal) / (rising @ normal))[:, None]]
    )


def unfold() -> list[Array]:
    """Each face's corners on the page."""
    points, flat = corners(), list[Array]()
    for indices, parent, *_ in _FACES:
        edges = points[list(indices)] - points[indices[0]]
        across = unit(edges[1])
        up = np.cross(unit(np.cross(edges[1], edges[2])), across)
        face = edges @ across + 1j * (edges @ up)
        if parent is not None:
            hinge = [corner for corner in indices if corner in _FACES[parent][0]]
            a, b = (face[indices.index(corner)] for corner in hinge)
            p, q = (flat[parent][_FACES[parent][0].index(corner)] for corner in hinge)
            face = (face - a) * (q - p) / (b - a) + p
        flat.append(face)
    faces = np.stack([np.real(flat), np.imag(flat)], -1)
    middle = (faces.min((0, 1)) + faces.max((0, 1))) / 2
    return list(faces - middle + [PAGE[0] / 2, PAGE[1] / 2 + 8])


def mesh() -> trimesh.Trimesh:
    """In metres, with the origin on the blue base and z up."""
    figure, axes = _page()
    _draw_faces(axes, bleed=1.5)
    figure.set_dpi(130)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())[..., :3])
    vertices = corners()[[corner for face in _FACES for corner in face[0]]] / 1000
    triangles = [[4 * f, 4 * f + k, 4 * f + k + 1] for f in range(len(_FACES)) for k in (1, 2)]
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=image, metallicFactor=0.0)
    visual = trimesh.visual.TextureVisuals(uv=np.concatenate(unfold()) / PAGE, material=material)
    return trimesh.Trimesh(vertices, triangles, visual=visual, process=False)


def sheet() -> Figure:
    figure, axes = _page()
    faces = unfold()
    for face, edge in _TABS:
        a, b = faces[face][edge], faces[face][(edge + 1) % 4]
        along = unit(b - a)
        out = np.array([along[1], -along[0]]) * 7
        tab = [a, a + out + along * 9, b + out - along * 9, b]
        axes.add_patch(
            Polygon(np.array(tab), facecolor="#eeeeee", edgecolor="#888888", linewidth=0.4)
        )
    _draw_faces(axes, bleed=0)
    for outline in faces:
        axes.add_patch(Polygon(outline, fill=False, edgecolor="#888888", linewidth=0.3))
    axes.plot([55, 55, 155, 155], [24, 21, 21, 24], color="black", linewidth=0.8)
    axes.text(105, 23, "This bar must measure 100 mm", ha="center", size=9)
    axes.text(105, 262, "fs6d-edge demo object", ha="center", size=13)
    steps = (
        "Print at 100% (actual size). Cut round the outside, fold with the print facing out, "
        "glue the grey tabs inside."
    )
    axes.text(105, 14, steps, ha="center", size=8)
    return figure


def _page() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(PAGE[0] / 25.4, PAGE[1] / 25.4))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, PAGE[0]), ylim=(0, PAGE[1]))
    axes.set_axis_off()
    return figure, axes


def _draw_faces(axes: Axes, bleed: float) -> None:
    """`bleed` carries each face's colour past its cut edges, for texture filtering."""
    square = homogeneous(np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]]))
    for outline, (_, _, ground, ink, motif) in zip(unfold(), _FACES, strict=True):
        axes.add_patch(Polygon(outline, color=ground, linewidth=bleed * 2 * 72 / 25.4, zorder=0.5))
        axes.add_patch(Polygon(outline, facecolor=ground, linewidth=0))
        onto_face = np.linalg.lstsq(square, outline, rcond=None)[0]
        scale = np.linalg.norm(onto_face[:2], axis=1).min()
        for shape in _MOTIFS[motif]:
            if len(shape) == 3:
                x, y = np.array([*shape[:2], 1]) @ onto_face
                axes.add_patch(Circle((x, y), shape[2] * scale, facecolor=ink))
                if motif == "ring" and shape[2] > 0.5:
                    axes.add_patch(Circle((x, y), shape[2] * scale / 2, facecolor=ground))
            else:
                axes.add_patch(
                    Polygon(homogeneous(np.reshape(shape, (-1, 2))) @ onto_face, facecolor=ink)
                )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    mesh().export(folder / "demo.glb")
    sheet().savefig(folder / "demo.pdf", metadata={"CreationDate": None})
