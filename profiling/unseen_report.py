"""Viewpoint accuracy on objects that an encoder never saw, given only their codebooks.

python profiling/unseen_report.py MODELS [--bundle B]
"""

from pathlib import Path

import numpy as np

from fs6d_edge.cli.common import print_table
from fs6d_edge.codebooks.codebook import Encoder, encode_views
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.export.stored_networks import load_network
from fs6d_edge.profiling import reporting
from fs6d_edge.synthesis.subject import Subject
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.synthesis.tracing.streams import crop_batches
from fs6d_edge.training.finishing.encoding import as_encoder
from fs6d_edge.training.preparing.start import InitialNetworks
from fs6d_edge.training.preparing.subjects import load_subjects

_VIEWS = 600
_QUERIES = 96
_PRINTS = 60
_SEED = 5
_THRESHOLDS_DEG = (10, 30)
# The row of a rotation that is the camera's line of sight, in the object's frame.
_SIGHT = 2


def main(models: Path, bundle: Path | None = None) -> None:
    """MODELS is a BOP models folder. The encoder is the base weights', or else the bundle's."""
    if bundle:
        encode = as_encoder(load_network(Bundle.load(bundle), "rotation"))
    else:
        encode = as_encoder(InitialNetworks.from_base(objects=1).rotation)
    percentages = {}
    for subject in load_subjects([models], None):
        errors = _viewpoint_errors_deg(encode, subject)
        percentages[subject.part.name] = [100 * np.mean(errors < most) for most in _THRESHOLDS_DEG]
    percentages["mean"] = np.mean(list(percentages.values()), axis=0).tolist()
    rows = []
    for name, row in percentages.items():
        rows.append([name, *(f"{percent:.1f}" for percent in row)])
    print_table(["object", *(f"within {most}°, %" for most in _THRESHOLDS_DEG)], rows)


def _viewpoint_errors_deg(encode: Encoder, subject: Subject) -> Array:
    """For rendered crops of the object: from the likest view to the truth's nearest look-alike."""
    view_vectors, _, view_rotations = encode_views(encode, subject.mesh, _VIEWS)
    crops = next(crop_batches(Stock([subject], _PRINTS, "cpu"), _QUERIES, seed=_SEED))
    shown = crops["visible"].numpy().any(axis=(1, 2))
    query_vectors, _ = encode(crops["image"].numpy()[shown])
    likest = (query_vectors @ view_vectors.T).argmax(axis=1)
    found_sights = view_rotations[likest, _SIGHT]
    look_alikes = crops["R"].numpy()[shown, None] @ subject.part.unit_symmetries[:, :3, :3]
    cosines = (look_alikes[:, :, _SIGHT] * found_sights[:, None]).sum(axis=-1)
    return np.degrees(np.arccos(cosines.max(axis=1).clip(-1, 1)))


if __name__ == "__main__":
    reporting.launch(main)
