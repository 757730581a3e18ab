"""What scenes are made from, on the device: the parts' and the clutter's meshes, and prints."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import warp as wp
from scipy.spatial import ConvexHull

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import area_vectors, sphere_directions
from fs6d_edge.core.parts import Mesh
from fs6d_edge.meshes.rasteriser import corner_normals
from fs6d_edge.synthesis.backdrops import photo_backdrops, procedural_backdrop
from fs6d_edge.synthesis.clutter import random_solid
from fs6d_edge.synthesis.impostors import (
    COLOUR_SAMPLES,
    flat_print,
    is_printed,
    reprinted,
    surface_colours,
)
from fs6d_edge.synthesis.subject import Subject
from fs6d_edge.synthesis.tracing.maths import dehomogenise

# How a shape may look: in its own colours, in any paint or metal, in metal alone, or in any print.
OWN_COLOURS = 0
ANY_FINISH = 1
METAL = 2
ANY_PRINT = 3
HULL_POINTS = 96
RESTS = 16
# About three texels to a pixel of a crop, which is what four rays can average.
_TEXTURE_SIDE = 512
_DRAWS = 4096
# The impostors of each printed part.
_BLANKS = 4
_REPRINTS = 3
_SHEETS = 8
# A sheet is framed, and lies on the floor, as if it were this slab about its middle.
_SLAB = np.array([0.4, 0.4, 0.02], np.float32)


@wp.struct
class Shape:
    """A mesh in its unit frame."""

    mesh: wp.uint64
    first_face: int
    radius: float
    finish: int
    mean_colour: wp.vec3
    diameter_m: float
    near: float  # the working range, in diameters
    far: float
    up: wp.vec3  # zero if no side is usually up
    first_impostor: int  # of the shapes that look like this part, and are not it
    impostors: int


@wp.struct
class Corner:
    """One corner of one face."""

    normal: wp.vec3
    colour: wp.vec3
    uv: wp.vec2


@wp.struct
class Library:
    """Everything that kernels make scenes from."""

    parts: int  # the first shapes
    clutter: int  # the next ones; the rest are impostors
    draws: wp.array[int]  # each part's index, as often as it is to be drawn
    shapes: wp.array[Shape]
    hulls: wp.array2d[wp.vec3]  # each shape's furthest points in HULL_POINTS directions
    rests: wp.array2d[wp.vec3]  # each shape's up direction in RESTS poses on a flat side
    corners: wp.array2d[Corner]  # three for each face
    face_textures: wp.array[int]  # or -1
    textures: wp.array3d[wp.vec4ub]
    prints: wp.array3d[wp.vec4ub]  # for floors, walls and printed clutter
    decoys: wp.array[wp.vec3]  # the parts' colours, for clutter to wear


@wp.func
def box_of(library: Library, shape: int, linear: wp.mat33, offset: wp.vec3) -> wp.vec4:
    """The corners of a shape's silhouette, where linear * point + offset is homogeneous."""
    low = wp.vec2(wp.inf)
    high = wp.vec2(-wp.inf)
    for index in range(HULL_POINTS):
        point = dehomogenise(linear * library.hulls[shape, index] + offset)
        low = wp.min(low, point)
        high = wp.max(high, point)
    return wp.vec4(low[0], low[1], high[0], high[1])


def blank_records(struct: Any, shape: int | tuple[int, ...]) -> Array:
    """Zeros on the host, laid out as a Warp struct, with its fields by name."""
    return np.zeros(shape, struct.numpy_dtype())


class Stock:
    """A library, and the memory that it points to."""

    def __init__(
        self, subjects: list[Subject], variety: int, device: str, backgrounds: Path | None = None
    ) -> None:
        """`variety` is the number of prints. There are half as many pieces of clutter."""
        rng = np.random.default_rng(0)
        self.subjects = subjects
        self.device = device
        self._trees: list[wp.Mesh] = []
        colours = [surface_colours(subject.mesh, rng) for subject in subjects]
        decoys = _decoys(subjects, colours, rng)
        self.prints = [procedural_backdrop(rng, decoys) for _ in range(variety)]
        if backgrounds:
            self.prints += photo_backdrops(backgrounds, rng, variety)
        clutter = [random_solid(rng) for _ in range(variety // 2)]
        meshes, shapes = self._meshes_and_shapes(colours, clutter, rng)
        hulls = np.stack([_hull_points(mesh) for mesh in meshes])
        face_textures, textures = _textures(meshes)

        library = Library()
        library.parts = len(subjects)
        library.clutter = len(clutter)
        library.draws = self.array(_draws(subjects), int)
        library.shapes = self.array(shapes, Shape)
        library.hulls = self.array(hulls, wp.vec3)
        library.rests = self.array(np.stack([_rests(hull, rng) for hull in hulls]), wp.vec3)
        library.corners = self.array(np.concatenate([_corners(mesh) for mesh in meshes]), Corner)
        library.face_textures = self.array(face_textures, int)
        library.textures = self.array(_with_alpha(textures), wp.vec4ub)
        library.prints = self.array(_with_alpha(self.prints), wp.vec4ub)
        library.decoys = self.array(np.array(decoys), wp.vec3)
        self.library = library

    def array(self, values: object, kind: type) -> wp.array:
        """A copy of `values` on the device."""
        return wp.array(values, kind, device=self.device)

    def launch(self, kernel: wp.Kernel, shape: int | tuple[int, ...], *arguments: object) -> None:
        """Run `kernel` on the device, once for each index of `shape`."""
        wp.launch(kernel, shape, arguments, device=self.device)

    def _meshes_and_shapes(
        self, colours: list[Array], clutter: list[Mesh], rng: np.random.Generator
    ) -> tuple[list[Mesh], list[Shape]]:
        """The parts, then the clutter, then the impostors. `colours` are samples of each part."""
        meshes = [subject.mesh for subject in self.subjects] + clutter
        shapes = [self._shape(mesh) for mesh in meshes]
        for shape, subject, samples in zip(shapes, self.subjects, colours, strict=False):
            _describe_part(shape, subject, samples)
            impostors = _impostors(subject, rng)
            shape.first_impostor = len(shapes)
            shape.impostors = len(impostors)
            meshes += impostors
            shapes += [self._impostor(mesh, shape) for mesh in impostors]
        face_count = 0
        for shape, mesh in zip(shapes, meshes, strict=True):
            shape.first_face = face_count
            face_count += len(mesh.faces)
        return meshes, shapes

    def _shape(self, mesh: Mesh) -> Shape:
        points = self.array(mesh.vertices, wp.vec3)
        indices = self.array(mesh.faces.ravel(), wp.int32)
        self._trees.append(wp.Mesh(points, indices, bvh_constructor="sah", bvh_leaf_size=2))
        shape = Shape()
        shape.mesh = self._trees[-1].id
        shape.radius = float(np.linalg.norm(mesh.vertices, axis=1).max()) + 1e-3
        shape.finish = ANY_FINISH
        shape.mean_colour = wp.vec3(1.0)
        return shape

    def _impostor(self, mesh: Mesh, part: Shape) -> Shape:
        shape = self._shape(mesh)
        shape.finish = OWN_COLOURS if len(mesh.textures) else ANY_PRINT
        shape.mean_colour = part.mean_colour
        shape.up = wp.vec3(0.0, 0.0, 1.0) if _is_sheet(mesh) else part.up
        return shape


def _decoys(subjects: list[Subject], colours: list[Array], rng: np.random.Generator) -> list[Array]:
    """The sampled colours of the parts that have their own, or any colours if none has."""
    own = [
        samples for subject, samples in zip(subjects, colours, strict=True) if subject.part.coloured
    ]
    if not own:
        return list(rng.random((COLOUR_SAMPLES, 3)))
    return list(np.concatenate(own))


def _draws(subjects: list[Subject]) -> Array:
    """Each part's index, repeated in proportion to its weight."""
    weights = np.cumsum([subject.weight for subject in subjects])
    evenly = (np.arange(_DRAWS) + 0.5) / _DRAWS * weights[-1]
    return weights.searchsorted(evenly)


def _impostors(subject: Subject, rng: np.random.Generator) -> list[Mesh]:
    mesh = subject.mesh
    if not is_printed(mesh):
        return []
    blanks = [mesh.without_colours()] * _BLANKS
    reprints = [reprinted(mesh, rng) for _ in range(_REPRINTS)]
    sheets = [flat_print(mesh, rng) for _ in range(_SHEETS)]
    return blanks + reprints + sheets


def _is_sheet(mesh: Mesh) -> bool:
    """Nothing else reaches a whole diameter from its centre."""
    return bool(np.abs(mesh.vertices).max() > 1)


def _describe_part(shape: Shape, subject: Subject, colours: Array) -> None:
    shape.diameter_m = float(subject.part.diameter_m)
    shape.near, shape.far = (float(distance) for distance in subject.distances)
    shape.up = wp.vec3(*(subject.up or (0.0, 0.0, 0.0)))
    shape.mean_colour = wp.vec3(*colours.mean(0))
    if subject.is_metal:
        shape.finish = METAL
    elif subject.part.coloured:
        shape.finish = OWN_COLOURS


def _hull_points(mesh: Mesh) -> Array:
    directions = sphere_directions(HULL_POINTS).astype(np.float32)
    if _is_sheet(mesh):
        return np.sign(directions) * _SLAB
    return mesh.vertices[(directions @ mesh.vertices.T).argmax(1)]


def _rests(points: Array, rng: np.random.Generator) -> Array:
    """Sides of the convex hull, chosen by area. Joggling lets a flat part have a hull too."""
    hull = ConvexHull(points, qhull_options="QJ")
    areas = np.linalg.norm(area_vectors(points[hull.simplices].astype(float)), axis=1) + 1e-12
    outward_normals = hull.equations[:, :3]
    return -outward_normals[rng.choice(len(areas), RESTS, p=areas / areas.sum())]


def _corners(mesh: Mesh) -> Array:
    corners = blank_records(Corner, mesh.faces.shape)
    corners["normal"] = corner_normals(mesh)
    corners["colour"] = mesh.colours[mesh.faces] / 255
    corners["uv"] = mesh.uv[mesh.faces]
    return corners


def _textures(meshes: list[Mesh]) -> tuple[Array, list[Array]]:
    """Every face's index into one list of textures, and that list, which is never empty."""
    size = (_TEXTURE_SIDE, _TEXTURE_SIDE)
    textures = [np.zeros((*size, 3), np.uint8)]
    indices = []
    # A part's impostors share its textures.
    firsts: dict[int, int] = {}
    for mesh in meshes:
        if id(mesh.textures) not in firsts:
            firsts[id(mesh.textures)] = len(textures)
            for texture in mesh.textures:
                textures.append(cv2.resize(texture, size, interpolation=cv2.INTER_AREA))
        own = mesh.face_texture.astype(np.int32)
        indices.append(np.where(own < 0, -1, own + firsts[id(mesh.textures)]))
    return np.concatenate(indices), textures


def _with_alpha(pictures: list[Array]) -> Array:
    return np.stack([cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA) for picture in pictures])
