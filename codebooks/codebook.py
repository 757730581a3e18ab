"""Codebooks: a viewpoint vector and a PCA-compressed feature map for each view, in fp16."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.graphs import AXES
from fs6d_edge.core.parts import Mesh
from fs6d_edge.core.tables import Codebook
from fs6d_edge.core.threads import in_threads
from fs6d_edge.synthesis.templates import TEMPLATE_DISTANCE, render_templates

# The usual sizes, for which engines are tuned.
_, VIEWS, _ = AXES["views"]
_, DIMS, _ = AXES["dims"]

Encoder = Callable[[Array], tuple[Array, Array]]  # crops to viewpoint vectors and feature maps


class Encoded(NamedTuple):
    """One object's views before compression, with a row for each."""

    vectors: Array
    maps: Array  # flattened
    rotations: Array  # from the unit frame to each view's crop


class Compressed(NamedTuple):
    """Rows of numbers, each about its code @ basis + mean."""

    codes: Array  # (rows, dims)
    basis: Array  # (dims, numbers)
    mean: Array  # (numbers,)


def build_codebook(
    encoder: Encoder,
    meshes: list[Mesh],
    views: int = VIEWS,
    dims: int = DIMS,
    distance: float = TEMPLATE_DISTANCE,
) -> Codebook:
    """Encode so many views of each mesh, and compress their maps to `dims` numbers."""
    _check_size("views", views)
    _check_size("dims", dims)
    encoded = in_threads(lambda mesh: encode_views(encoder, mesh, views, distance), meshes)
    return as_codebook(encoded, dims)


def encode_views(
    encoder: Encoder, mesh: Mesh, views: int, distance: float = TEMPLATE_DISTANCE
) -> Encoded:
    """Render so many templates of a mesh, from `distance` diameters away, and encode them."""
    vectors = []
    maps = []
    rotations = []
    for crops, crop_rotations in render_templates(mesh, views, distance=distance):
        crop_vectors, crop_maps = encoder(crops)
        vectors.append(crop_vectors)
        maps.append(crop_maps)
        rotations.append(crop_rotations)
    return Encoded(
        np.concatenate(vectors, dtype=np.float32),
        np.concatenate(maps, dtype=np.float32).reshape(views, -1),
        np.concatenate(rotations, dtype=np.float32),
    )


def as_codebook(objects: Iterable[Encoded], dims: int) -> Codebook:
    """The objects' views in one table, with each object's maps compressed to `dims` numbers."""
    vectors = []
    maps = []
    rotations = []
    for encoded in objects:
        vectors.append(encoded.vectors)
        maps.append(compress(encoded.maps, dims))
        rotations.append(encoded.rotations)
    return Codebook(
        vectors=np.array(vectors, np.float16),
        codes=np.array([one.codes for one in maps], np.float16),
        basis=np.array([one.basis for one in maps], np.float16),
        mean=np.array([one.mean for one in maps], np.float16),
        rotations=np.stack(rotations),
    )


def compress(maps: Array, dims: int) -> Compressed:
    """Keep the first `dims` principal components of the rows of `maps`."""
    mean = maps.mean(0)
    centred = maps - mean
    _, weakest_first = np.linalg.eigh(centred.T @ centred)
    strongest_first = weakest_first[:, ::-1]
    basis = strongest_first[:, :dims].T
    return Compressed(centred @ basis.T, basis, mean)


def _check_size(axis: str, size: int) -> None:
    least, _, most = AXES[axis]
    if not least <= size <= most:
        raise InputError(
            f"A codebook cannot have {size} {axis}. Give --{axis} from {least} to {most}."
        )
