"""Bundles made larger or smaller without training, which cost what real ones of that size would."""

from dataclasses import replace

import numpy as np

from fs6d_edge.core.bundle import Bundle

# Taken from an object's logit at every cell, so that the detector never proposes it.
_NEVER_SEEN_LOGIT = 30


def with_views(bundle: Bundle, views: int) -> Bundle:
    """With so many views in its codebook, by dropping or repeating its own.

    The reference's candidates come first, once each, so that it still passes the check of parity.
    """
    codebook = bundle.codebook
    reference = bundle.reference
    candidates = np.unique(reference.candidates)
    others = np.setdiff1d(np.arange(codebook.rotations.shape[1]), candidates)
    room = views - len(candidates)
    kept = np.concatenate([candidates, others[np.arange(room) * len(others) // room]])
    resampled = replace(
        codebook,
        vectors=codebook.vectors[:, kept],
        codes=codebook.codes[:, kept],
        rotations=codebook.rotations[:, kept],
    )
    renumbered = replace(
        reference,
        candidates=np.searchsorted(candidates, reference.candidates).astype(np.int32),
        similarity=reference.similarity[:, kept],
    )
    return bundle.with_table(resampled).with_table(renumbered)


def with_objects(bundle: Bundle, count: int) -> Bundle:
    """With so many objects. Those added are copies that are never in view. It needs PyTorch."""
    import torch

    from fs6d_edge.export.graph_modules import NETWORKS
    from fs6d_edge.export.onnx_export import export_network
    from fs6d_edge.export.reference import with_reference
    from fs6d_edge.training.preparing.start import InitialNetworks

    # Without its history, a fine-tuned bundle may be grown too.
    start = InitialNetworks.from_bundle(bundle.with_notes(training=()), count)
    with torch.no_grad():
        start.detector.get_parameter("centres.bias")[len(bundle.parts) :] -= _NEVER_SEEN_LOGIT
    networks = {name: getattr(start, name).eval() for name in NETWORKS}
    grown = _with_copied_parts(bundle, count)
    for name, network in networks.items():
        grown = grown.with_graphs(export_network(name, network, grown.bounds))
    return with_reference(grown, networks, bundle.reference.tensors())


def _with_copied_parts(bundle: Bundle, count: int) -> Bundle:
    """All that a bundle holds for each object, but for the networks' weights."""
    originals = [index % len(bundle.parts) for index in range(count)]
    parts = [
        replace(bundle.parts[original], name=str(index)) for index, original in enumerate(originals)
    ]
    grown = replace(bundle, parts=parts).with_notes(
        staging=tuple(bundle.notes.staging[original] for original in originals),
        sigma_gains=tuple(bundle.notes.sigma_gains[original] for original in originals),
    )
    for table in (bundle.codebook, bundle.outlines, bundle.portraits):
        repeated = {name: array[originals] for name, array in vars(table).items()}
        grown = grown.with_table(replace(table, **repeated))
    for index, original in enumerate(originals):
        grown = grown.with_mesh(index, bundle.mesh(original))
    return grown
