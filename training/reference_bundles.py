"""The reference bundles, from committed weights and a dataset's meshes. See weights/README.md."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.notes import TrainingRecord
from fs6d_edge.export.stored_networks import blank_network, stored_weights
from fs6d_edge.training.finishing.assembly import finish, with_networks
from fs6d_edge.training.job import Trained
from fs6d_edge.training.photographs.shots import limit, read_shots
from fs6d_edge.training.photographs.sigma_fit import with_fitted_sigma
from fs6d_edge.training.preparing.subjects import bundle_of, load_subjects
from fs6d_edge.training.preparing.weight_files import read_network, without_encoder, write_weights
from fs6d_edge.training.progress import announce

# Of each object's photographs, to fit sigma to. A reference bundle has trained on all of them.
_SIGMA_FRAMES = 100

app = typer.Typer(pretty_exceptions_enable=False)


@app.command()
def assemble(
    weights: Path,
    data: Path,
    output: Path,
    names: Annotated[list[str] | None, typer.Argument()] = None,
) -> None:
    """Build the bundles in WEIGHTS/bundles.json, or only NAMES."""
    recipes = json.loads((weights / "bundles.json").read_bytes())
    for name in names or recipes:
        bundle, _ = finish(_unfinished(recipes, name, weights, data))
        if "photographs" in recipes[name]:
            shots = read_shots([data / recipes[name]["photographs"]], ["train"], bundle.parts)
            bundle = with_fitted_sigma(bundle, limit(shots, _SIGMA_FRAMES), seen=True)
        bundle.save(output / f"{name}.fs6d")
        announce(f"Wrote {output / name}.fs6d")


@app.command()
def extract(bundle: Path, folder: Path, networks: list[str]) -> None:
    """Save a bundle's NETWORKS in FOLDER, in fp16, each with its training record."""
    loaded = Bundle.load(bundle)
    for name in networks:
        state = stored_weights(loaded, name, blank_network(loaded, name))
        if name == "rotation" and not loaded.is_fine_tuned:
            # Its encoder is the translation network's, and is stored there.
            state = without_encoder(state)
        write_weights(folder / f"{name}.safetensors", state, _record(loaded, name))


def _unfinished(recipes: dict[str, Any], name: str, weights: Path, data: Path) -> Bundle:
    """A recipe with a base changes only the networks that it lists."""
    recipe = recipes[name]
    if "base" in recipe:
        base = _unfinished(recipes, recipe["base"], weights, data)
    else:
        subjects = load_subjects([data / recipe["models"]], None, **recipe["options"])
        base = bundle_of(subjects, recipe["size"])
    networks = {network: _read(base, weights / name, network) for network in recipe["networks"]}
    return with_networks(base, networks)


def _record(bundle: Bundle, name: str) -> TrainingRecord:
    """The network's last record, with the minutes and samples of all the runs of its kind."""
    records = [record for record in bundle.notes.training if record.network == name]
    last = records[-1]
    runs = [record for record in records if record.real_frames == last.real_frames]
    minutes = round(sum(run.minutes for run in runs), 1)
    return replace(last, minutes=minutes, samples=sum(run.samples for run in runs))


def _read(bundle: Bundle, folder: Path, name: str) -> Trained:
    net = blank_network(bundle, name)
    state, record = read_network(folder, name)
    net.load_state_dict(state)
    return Trained(net, record)


if __name__ == "__main__":
    app()
