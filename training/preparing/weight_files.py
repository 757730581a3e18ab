"""A network's weights as one fp16 file, with the record of its training."""

from collections.abc import Mapping
from pathlib import Path

import msgspec
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from fs6d_edge.core.files import write_bytes
from fs6d_edge.core.notes import TrainingRecord


def write_weights(path: Path, state: Mapping[str, Tensor], record: TrainingRecord) -> None:
    half = {k: v.half().contiguous() for k, v in state.items() if v.is_floating_point()}
    write_bytes(path, save(half, {"record": msgspec.json.encode(record).decode()}))


def read_weights(path: Path) -> tuple[dict[str, Tensor], TrainingRecord]:
    with safe_open(path, "pt") as file:
        return load_file(path), msgspec.json.decode(file.metadata()["record"], type=TrainingRecord)


def read_network(folder: Path, name: str) -> tuple[dict[str, Tensor], TrainingRecord]:
    """A rotation network that was stored without its encoder gets the translation network's."""
    state, record = read_weights(folder / f"{name}.safetensors")
    if name == "rotation":
        translation, _ = read_weights(folder / "translation.safetensors")
        shared = {key: value for key, value in translation.items() if key.startswith("encoder.")}
        state = shared | state
    return state, record
