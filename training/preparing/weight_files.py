"""A network's weights as one fp16 file, with the record of its training."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from fs6d_edge.core.files import write_bytes
from fs6d_edge.core.notes import TrainingRecord

_ENCODER_PREFIX = "encoder."


class StoredNetwork(NamedTuple):
    """What one file holds."""

    state: dict[str, Tensor]
    record: TrainingRecord


def write_weights(path: Path, state: Mapping[str, Tensor], record: TrainingRecord) -> None:
    """Batch normalisation's counts, which are whole numbers, are left out."""
    half = {
        key: value.half().contiguous() for key, value in state.items() if value.is_floating_point()
    }
    write_bytes(path, save(half, {"record": msgspec.json.encode(record).decode()}))


def without_encoder(state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """What to store of a rotation network whose encoder is the translation network's."""
    return {key: value for key, value in state.items() if not key.startswith(_ENCODER_PREFIX)}


def read_network(folder: Path, name: str) -> StoredNetwork:
    """A rotation network that was stored without its encoder gets the translation network's."""
    state, record = _read_weights(folder / f"{name}.safetensors")
    if name == "rotation":
        translation = _read_weights(folder / "translation.safetensors").state
        for key, value in translation.items():
            if key.startswith(_ENCODER_PREFIX):
                state.setdefault(key, value)
    return StoredNetwork(state, record)


def _read_weights(path: Path) -> StoredNetwork:
    with safe_open(path, "pt") as file:
        record = msgspec.json.decode(file.metadata()["record"], type=TrainingRecord)
    return StoredNetwork(load_file(path), record)
