"""Codebooks: a viewpoint vector and a PCA-compressed feature map for each view, in fp16."""

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.graphs import AXES, CODEBOOK_TENSORS, MOST_CROPS, TENSORS, bounding_sizes
from fs6d_edge.core.parts import Mesh
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.synthesis.templates import render_templates

VIEWS, DIMS = AXES["views"][1], AXES["dims"][1]


def blank_codebook(objects: int) -> dict[str, Array]:
    """The smallest that the retrieval graph accepts, for using it as an encoder."""
    sizes = bounding_sizes(objects)[0]
    return {name: np.zeros(TENSORS[name].shape(sizes), np.float16) for name in CODEBOOK_TENSORS}


def build_codebook(
    backend: Backend, meshes: list[Mesh], views: int = VIEWS, dims: int = DIMS
) -> dict[str, Array]:
    """The graph's codebook tensors, and "rotations": from the unit frame to each view's crop."""
    for axis, size in (("views", views), ("dims", dims)):
        least, _, most = AXES[axis]
        if not least <= size <= most:
            raise InputError(
                f"A codebook cannot have {size} {axis}. Give --{axis} from {least} to {most}."
            )
    books = [_encode(backend, mesh, views, dims) for mesh in meshes]
    return {name: np.stack([book[name] for book in books]) for name in books[0]}


def compress(maps: Array, dims: int) -> tuple[Array, Array, Array]:
    """(n, m) -> codes (n, dims), basis (dims, m), mean (m,); maps ~ codes @ basis + mean."""
    mean = maps.mean(0)
    centred = maps - mean
    basis = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :dims].T
    return centred @ basis.T, basis, mean


def _encode(backend: Backend, mesh: Mesh, views: int, dims: int) -> dict[str, Array]:
    batches = []
    for crops, R in render_templates(mesh, views, MOST_CROPS):
        feeds = {"crops": crops, "object_index": np.zeros(len(crops), np.int32)}
        out = backend.run(("retrieval",), feeds, ("viewpoint", "query_map"))
        batches.append((out["viewpoint"], out["query_map"].reshape(len(crops), -1), R))
    vectors, maps, rotations = (
        np.concatenate(column, dtype=np.float32) for column in zip(*batches, strict=True)
    )
    tensors = dict(zip(CODEBOOK_TENSORS, (vectors, *compress(maps, dims)), strict=True))
    return {name: array.astype(np.float16) for name, array in tensors.items()} | {
        "rotations": rotations
    }
