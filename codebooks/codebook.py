"""Codebooks: a viewpoint vector and a PCA-compressed feature map for each view, in fp16."""

from collections.abc import Callable, Iterable

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.graphs import AXES
from fs6d_edge.core.parts import Mesh
from fs6d_edge.core.tables import Codebook
from fs6d_edge.core.threads import in_threads
from fs6d_edge.synthesis.templates import TEMPLATE_DISTANCE, render_templates

VIEWS, DIMS = AXES["views"][1], AXES["dims"][1]
Encoder = Callable[[Array], tuple[Array, Array]]  # crops to viewpoint vectors and feature maps
Encoded = tuple[Array, ...]  # each view's vector, whole feature map and rotation


def build_codebook(
    encoder: Encoder, meshes: list[Mesh], views: int = VIEWS, dims: int = DIMS,
    distance: float = TEMPLATE_DISTANCE,
) -> Codebook:  # fmt: skip
    """Encode so many views of each mesh, and compress their maps to `dims` numbers."""
    for axis, size in (("views", views), ("dims", dims)):
        least, _, most = AXES[axis]
        if not least <= size <= most:
            raise InputError(
                f"A codebook cannot have {size} {axis}. Give --{axis} from {least} to {most}."
            )
    return as_codebook(
        in_threads(lambda m: encode_views(encoder, m, views, distance), meshes), dims
    )


def encode_views(
    encoder: Encoder, mesh: Mesh, views: int, distance: float = TEMPLATE_DISTANCE
) -> Encoded:
    batches = [(*encoder(crops), R) for crops, R in render_templates(mesh, views, 16, distance)]
    vectors, maps, R = (np.concatenate(c, dtype=np.float32) for c in zip(*batches, strict=True))
    return vectors, maps.reshape(views, -1), R


def as_codebook(objects: Iterable[Encoded], dims: int) -> Codebook:
    books = [
        (*(array.astype(np.float16) for array in (vectors, *compress(maps, dims))), rotations)
        for vectors, maps, rotations in objects
    ]
    return Codebook(*(np.stack(column) for column in zip(*books, strict=True)))


def compress(maps: Array, dims: int) -> tuple[Array, Array, Array]:
    """(n, m) -> codes (n, dims), basis (dims, m), mean (m,); maps ~ codes @ basis + mean."""
    mean = maps.mean(0)
    centred = maps - mean
    basis = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :dims].T
    return centred @ basis.T, basis, mean
