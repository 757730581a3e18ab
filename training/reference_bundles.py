"""The reference bundles, from committed weights and a dataset's meshes. See weights/README.md."""

import json
from pathlib import Path

import typer

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.export.onnx_export import stored_weights
from fs6d_edge.export.reference import blank_network
from fs6d_edge.training.assembly import finish, with_networks
from fs6d_edge.training.job import Trained
from fs6d_edge.training.loop import console
from fs6d_edge.training.subjects import bundle_of, load_subjects
from fs6d_edge.training.weight_files import read_weights, write_weights

app = typer.Typer(pretty_exceptions_enable=False)


@app.command()
def assemble(weights: Path, data: Path, output: Path) -> None:
    """Build every bundle in WEIGHTS/bundles.json. One with a base changes only what it lists."""
    built: dict[str, Bundle] = {}
    for name, recipe in json.loads((weights / "bundles.json").read_bytes()).items():
        base = (
            built[recipe["base"]]
            if "base" in recipe
            else bundle_of(load_subjects([data / recipe["models"]], None, **recipe["options"]))
        )
        networks = {
            n: _read(weights / name / f"{n}.safetensors", len(base.parts))
            for n in recipe["networks"]
        }
        built[name] = finish(with_networks(base, networks))[0]
        built[name].save(output / f"{name}.fs6d")
        console.print(f"Wrote {output / name}.fs6d")


@app.command()
def extract(bundle: Path, folder: Path, networks: list[str]) -> None:
    """Save a bundle's NETWORKS in FOLDER, in fp16, each with its training record."""
    loaded = Bundle.load(bundle)
    records = {record["network"]: record for record in loaded.notes["training"]}
    for name in networks:
        state = stored_weights(loaded, name, blank_network(name, len(loaded.parts)))
        write_weights(folder / f"{name}.safetensors", state, records[name])


def _read(path: Path, objects: int) -> Trained:
    net, (state, record) = blank_network(path.stem, objects), read_weights(path)
    net.load_state_dict(state)
    return Trained(net, record)


if __name__ == "__main__":
    app()
