"""The reference bundles, from committed weights and a dataset's meshes. See weights/README.md."""

import json
from pathlib import Path
from typing import Any

import typer

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.export.graph_modules import NETWORKS
from fs6d_edge.export.onnx_export import stored_weights
from fs6d_edge.export.reference import blank_network
from fs6d_edge.training.assembly import finish, with_networks
from fs6d_edge.training.job import Trained
from fs6d_edge.training.loop import console
from fs6d_edge.training.start import BASE_WEIGHTS
from fs6d_edge.training.subjects import bundle_of, load_subjects
from fs6d_edge.training.weight_files import read_weights, write_weights

app = typer.Typer(pretty_exceptions_enable=False)


@app.command()
def assemble(weights: Path, data: Path, output: Path) -> None:
    """Build every bundle in WEIGHTS/bundles.json. One with a base changes only what it lists."""
    built: dict[str, Bundle] = {}
    for name, recipe in json.loads((weights / "bundles.json").read_bytes()).items():
        if "base" in recipe:
            base = built[recipe["base"]]
        else:
            subjects = load_subjects([data / recipe["models"]], None, **recipe["options"])
            base = bundle_of(subjects, recipe["size"])
        networks = {n: _read(base, weights / name / f"{n}.safetensors") for n in recipe["networks"]}
        built[name] = finish(with_networks(base, networks))[0]
        built[name].save(output / f"{name}.fs6d")
        console.print(f"Wrote {output / name}.fs6d")


@app.command()
def extract(bundle: Path, folder: Path, networks: list[str]) -> None:
    """Save a bundle's NETWORKS in FOLDER, in fp16, each with its training record."""
    loaded = Bundle.load(bundle)
    for name in networks:
        state = stored_weights(loaded, name, blank_network(loaded, name))
        write_weights(folder / f"{name}.safetensors", state, _record(loaded, name))


@app.command()
def make_base(bundle: Path, folder: Path = BASE_WEIGHTS) -> None:
    """Save a small bundle's networks as the base weights, with their shared encoder once."""
    loaded = Bundle.load(bundle)
    for name in NETWORKS:
        state = stored_weights(loaded, name, blank_network(loaded, name))
        if name == "rotation":
            state = {key: value for key, value in state.items() if not key.startswith("encoder.")}
        write_weights(folder / f"{name}.safetensors", state, _record(loaded, name))


def _record(bundle: Bundle, name: str) -> dict[str, Any]:
    """The network's last record, with the minutes and samples of all the runs of its kind."""
    records = [record for record in bundle.notes["training"] if record["network"] == name]
    last = records[-1]
    runs = [record for record in records if record.get("real_frames") == last.get("real_frames")]
    return last | {key: round(sum(run[key] for run in runs), 1) for key in ("minutes", "samples")}


def _read(bundle: Bundle, path: Path) -> Trained:
    net = blank_network(bundle, path.stem)
    state, record = read_weights(path)
    net.load_state_dict(state)
    return Trained(net, record)


if __name__ == "__main__":
    app()
