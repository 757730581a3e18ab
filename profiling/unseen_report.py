"""Viewpoint accuracy on objects that an encoder never saw, given only their codebooks.

python profiling/unseen_report.py MODELS [--bundle B]
"""

from pathlib import Path

import numpy as np

from fs6d_edge.cli.common import print_table
from fs6d_edge.codebooks.codebook import encode_views
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.export.reference import load_network
from fs6d_edge.profiling import reporting
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.synthesis.tracing.streams import crop_batches
from fs6d_edge.training.finishing.encoding import as_encoder
from fs6d_edge.training.preparing.start import Start
from fs6d_edge.training.preparing.subjects import load_subjects

_VIEWS = 600
_QUERIES = 96
_PRINTS = 60
_DEGREES = (10, 30)


def main(models: Path, bundle: Path | None = None) -> None:
    """MODELS is a BOP models folder. The encoder is the base weights', or else the bundle's."""
    net = load_network(Bundle.load(bundle), "rotation") if bundle else Start.from_base(1).rotation
    encode = as_encoder(net)
    rows = {}
    for subject in load_subjects([models], None):
        vectors, _, views = encode_views(encode, subject.mesh, _VIEWS)
        crops = next(crop_batches(Stock([subject], _PRINTS, "cpu"), _QUERIES, seed=5))
        shown = crops["visible"].numpy().any((1, 2))
        found = views[(encode(crops["image"].numpy()[shown])[0] @ vectors.T).argmax(1), 2]
        alike = crops["R"].numpy()[shown, None] @ subject.part.unit_symmetries[:, :3, :3]
        cosines = (alike[..., 2, :] * found[:, None]).sum(-1).max(1)
        rows[subject.part.name] = [100 * np.mean(cosines > np.cos(np.radians(d))) for d in _DEGREES]
    rows["mean"] = np.mean(list(rows.values()), 0).tolist()
    columns = ["object", *(f"within {degrees}°, %" for degrees in _DEGREES)]
    print_table(columns, ([name, *(f"{share:.1f}" for share in row)] for name, row in rows.items()))


if __name__ == "__main__":
    reporting.launch(main)
