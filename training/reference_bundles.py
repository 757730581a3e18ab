"""The reference bundles, from committed weights and a dataset's meshes. See weights/README.md."""

import json
from pathlib import Path

import typer
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.export.onnx_export import stored_weights
from fs6d_edge.export.reference import blank_network
from fs6d_edge.training.assembly import finish, with_networks
from fs6d_edge.training.job import Trained
from fs6d_edge.training.loop import console
from fs6d_edge.training.subjects import bundle_of, load_subjects

app = typer.Typer(pretty_exceptions_enable=False)


@app.command()
def assemble(weights: Path, data: Path, output: Path) -> None:
    """Build every bundle in WEIGHTS/bundles.json. One with a base changes only what it lists."""
    built: dict[str, Bundle] = {}
    for name, recipe in json.loads((weights / "bundles.json").read_bytes()).items():
        base = (
            built[recipe["base"]]
            if "base" in recipe
            else bundle_of(load_subjects([data / recipe["models"]], None))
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
    folder.mkdir(parents=True, exist_ok=True)
    for name in networks:
        state = stored_weights(loaded, name, blank_network(name, len(loaded.parts)))
        save_file(state, folder / f"{name}.safetensors", {"record": json.dumps(records[name])})


def _read(path: Path, objects: int) -> Trained:
    net = blank_network(path.stem, objects)
    net.load_state_dict(load_file(path))
    with safe_open(path, "pt") as file:
        return Trained(net, json.loads(file.metadata()["record"]))


if __name__ == "__main__":
    app()
