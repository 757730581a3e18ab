"""What is known of each object: its surface, size and symmetries.

The networks work in the *unit frame*: the mesh's axes, with the origin at the centre of its bounds
and lengths in diameters.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

import numpy as np

from fs6d_edge.core.array_groups import Stored
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import area_vectors
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.symmetry import Symmetry

_NO_TEXTURE = -1
_WHITE = 255


@dataclass(frozen=True)
class Mesh:
    """Triangles in the unit frame. A point's albedo is its vertex colour times its texture."""

    vertices: Annotated[Array, Stored("float32", ("vertices", 3))]
    faces: Annotated[Array, Stored("int32", ("faces", 3))]
    colours: Annotated[Array, Stored("uint8", ("vertices", 3))]
    # The origin is at the texture's bottom left, and the texture repeats.
    uv: Annotated[Array, Stored("float32", ("vertices", 2))]
    face_texture: Annotated[Array, Stored("int16", ("faces",))]  # an index into textures, or -1
    textures: Annotated[Array, Stored("uint8", ("textures", "side", "side", 3))]

    def __post_init__(self) -> None:
        # The renderers do not check their indices.
        if self.faces.min(initial=0) < 0 or self.faces.max(initial=-1) >= len(self.vertices):
            raise ValueError("a face has a vertex that does not exist")
        if self.face_texture.max(initial=_NO_TEXTURE) >= len(self.textures):
            raise ValueError("a face has a texture that does not exist")

    @classmethod
    def plain(cls, vertices: Array, faces: Array) -> "Mesh":
        """A white mesh."""
        return cls(
            vertices=np.ascontiguousarray(vertices, np.float32),
            faces=np.ascontiguousarray(faces, np.int32),
            colours=np.full((len(vertices), 3), _WHITE, np.uint8),
            uv=np.zeros((len(vertices), 2), np.float32),
            face_texture=np.full(len(faces), _NO_TEXTURE, np.int16),
            textures=np.zeros((0, 1, 1, 3), np.uint8),
        )

    def without_colours(self) -> "Mesh":
        """The same triangles, white."""
        return Mesh.plain(self.vertices, self.faces)

    def random_points(self, rng: np.random.Generator, count: int) -> tuple[Array, Array]:
        """Points spread evenly over the surface: each one's face, and its corners' weights."""
        areas = np.linalg.norm(area_vectors(self.vertices[self.faces].astype(float)), axis=1)
        faces = rng.choice(len(areas), count, p=areas / areas.sum())
        return faces, rng.dirichlet(np.ones(3), count)

    def albedo(self, faces: Array, weights: Array) -> Array:
        """The (n, 3) colours, up to 255, at points given by a face and its corners' weights."""
        corners = self.faces[faces]
        colours = (self.colours[corners] * weights[..., None]).sum(1)
        uv = (self.uv[corners] * weights[..., None]).sum(1)
        textures = self.face_texture[faces]
        is_textured = textures > _NO_TEXTURE
        colours[is_textured] *= self._texels(textures[is_textured], uv[is_textured]) / _WHITE
        return colours

    def _texels(self, textures: Array, uv: Array) -> Array:
        side = self.textures.shape[1]
        # Rows count downwards, and v upwards.
        columns, rows = (np.floor(uv * [side, -side]).astype(int) % side).T
        return self.textures[textures, rows, columns]


@dataclass(frozen=True)
class Part:
    """One object of a bundle, without its triangles."""

    name: str
    diameter_m: float
    centre_m: Array  # of the bounds, in the mesh file's frame
    extent_m: Array
    coloured: bool  # False: the mesh's colour says nothing of the real part's
    bop_id: int | None = None
    symmetry: Symmetry = field(default_factory=Symmetry)  # in the mesh file's frame, metres

    @cached_property
    def unit_symmetry(self) -> Symmetry:
        """Its symmetry in the unit frame."""
        return self.symmetry.in_frame(1 / self.diameter_m, -self.centre_m / self.diameter_m)

    @cached_property
    def unit_symmetries(self) -> Array:
        """(s, 4, 4), in the unit frame."""
        return self.unit_symmetry.as_table()

    def from_unit_pose(self, unit_pose: Rigid) -> Rigid:
        """The mesh file's pose in metres, from the unit frame's pose in diameters."""
        origin = unit_pose.translation * self.diameter_m - unit_pose.rotation @ self.centre_m
        return Rigid.from_parts(unit_pose.rotation, origin)

    def as_unit_pose(self, pose: Rigid) -> Rigid:
        """The unit frame's pose in diameters, from the mesh file's pose in metres."""
        return Rigid.from_parts(pose.rotation, pose.apply(self.centre_m) / self.diameter_m)

    def describe(self, stated_colour: str | None = None) -> str:
        """One line for the user: its name, size, colours and symmetry."""
        colour = "its own colours" if self.coloured else "no colours, so any finish"
        size = self.describe_size()
        return f"{self.name}: {size}; {stated_colour or colour}; {self.symmetry.describe()}"

    def describe_size(self) -> str:
        """Its extent, in millimetres."""
        return describe_size(self.extent_m)


def describe_size(extent_m: Array) -> str:
    """As in "30.0 × 20.0 × 10.0 mm"."""
    return " × ".join(f"{side * 1000:.1f}" for side in extent_m) + " mm"
