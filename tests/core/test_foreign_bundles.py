"""Bundles from earlier releases, and from people who mean harm."""

import json
import zipfile
from hashlib import sha256
from pathlib import Path

import numpy as np
import onnx
import pytest
import safetensors.numpy

from fs6d_edge import Fs6dError, PoseEstimator
from fs6d_edge.backends import open_backend
from fs6d_edge.core import bundle_archive
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import GRAPHS
from fs6d_edge.core.manifest import FORMAT
from fs6d_edge.core.notes import Band, Medians
from fs6d_edge.export.parity import check_parity
from tests.helpers import mutations

FIXTURES = Path(__file__).parents[1] / "fixtures"
TINY = FIXTURES / "format-1.fs6d"


def rewritten(path, change, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(TINY) as source:
        members = {name: source.read(name) for name in source.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(manifest, members)
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in (members | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, data)
    return path


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_every_released_format_opens_whole(number, camera, clip):
    bundle = Bundle.load(FIXTURES / f"format-{number}.fs6d")
    assert max(check_parity(open_backend(bundle, "cpu"), bundle.reference.tensors()).values()) < 0.2
    assert PoseEstimator(bundle.source, camera, backend="cpu").track(clip[0]) == []
    pytest.importorskip("torch")
    from fs6d_edge.training.preparing.start import Start
    from fs6d_edge.training.preparing.subjects import subjects_of

    assert len(subjects_of(bundle)[0].mesh.faces) == 12
    assert len(Start.from_bundle(bundle, 2).translation.identity) == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m, _: m.update(format=9, needs="3.1.0"), r"format 9.*Upgrade fs6d-edge to 3\.1\.0"),
        (lambda m, _: m["notes"]["training"][0].update(samples="many"), r"training\[0\].samples"),
        (lambda m, _: m["notes"]["staging"][0].update(distances=[0, 3]), "distances"),
        (lambda m, _: m["notes"]["int8_check"].pop("cpu"), "INT8 check"),
        (lambda m, _: m["members"].pop("portraits.safetensors"), "portraits"),
        (lambda m, _: m["members"].update({"../../x.onnx": ""}), r"matching regex.*members"),
        (lambda _, files: files.update({"outlines.safetensors": b"other"}), "checksum of outlines"),
        (lambda m, _: m.update(objects=m["objects"] * 999), "length <= 200"),
        (lambda m, _: m.update(objects=m["objects"] * 2), "damaged"),
        (lambda m, _: m["objects"][0].update(name=["a"]), r"objects\[0\].name"),
        (lambda m, _: m["objects"][0].update(diameter_m=-1), "diameter_m"),
        (lambda m, _: m.update(notes={}), "damaged"),
    ],
)
def test_a_tampered_bundle_is_refused(tmp_path, camera, change, cause):
    with pytest.raises(Fs6dError, match=cause):
        PoseEstimator(rewritten(tmp_path / "b.fs6d", change), camera)


def test_sizes_are_checked_before_anything_is_unpacked(tmp_path, monkeypatch):
    with pytest.raises(Fs6dError, match="not stored or deflated"):
        Bundle.load(rewritten(tmp_path / "b.fs6d", lambda *_: None, zipfile.ZIP_BZIP2))
    monkeypatch.setattr(bundle_archive, "MOST_BYTES", 1 << 20)
    monkeypatch.setattr(zipfile.ZipFile, "open", None)
    with pytest.raises(Fs6dError, match="over the limit"):
        Bundle.load(TINY)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("trick", ["external data", "custom operator"])
def test_a_graph_may_not_reach_outside_itself(precision, trick):
    bundle = Bundle.load(TINY)
    model = onnx.load_model_from_string(bundle.graph("detector"))
    if trick == "external data":
        onnx.external_data_helper.set_external_data(model.graph.initializer[0], "secret.bin")
    else:
        model.graph.node[0].domain = "com.example"
    with pytest.raises(Fs6dError, match="external data, subgraphs or custom"):
        open_backend(bundle.with_graphs({"detector": model.SerializeToString()}), "cpu", precision)


def test_any_damage_to_the_manifest_gives_a_bundle_or_our_error(tmp_path, rng):
    with zipfile.ZipFile(TINY) as source:
        manifest = json.loads(source.read("manifest.json"))
        members = {name: source.read(name) for name in manifest["members"]}
    # Without these, which are most of its length, and without the graphs' bytes.
    manifest["notes"]["activation_ranges"] = {name: {} for name in GRAPHS}
    members |= {f"graphs/{name}.onnx": b"" for name in GRAPHS}
    manifest["members"] = {name: sha256(data).hexdigest() for name, data in members.items()}
    for text in mutations(json.dumps(manifest).encode(), rng, 25):
        with zipfile.ZipFile(tmp_path / "b.fs6d", "w") as archive:
            for name, data in (members | {"manifest.json": text}).items():
                archive.writestr(name, data)
        try:
            assert np.isfinite(Bundle.load(tmp_path / "b.fs6d").parts[0].unit_symmetries).all()
        except Fs6dError as error:
            assert "b.fs6d" in str(error)


def test_any_damage_to_the_file_is_noticed_or_harmless(tmp_path, rng):
    whole, data = Bundle.load(TINY), TINY.read_bytes()
    for tail in mutations(data[-1500:], rng, 2):  # the zip's directory
        (tmp_path / "b.fs6d").write_bytes(data[:-1500] + tail)
        try:
            assert Bundle.load(tmp_path / "b.fs6d").members == whole.members
        except Fs6dError as error:
            assert "b.fs6d" in str(error)


def test_a_stored_name_that_cannot_be_printed_opens_as_one_that_can(tmp_path):
    def rename(manifest, _):
        manifest["objects"][0]["name"] = "M8\u00a0Öse\x1b[2J"

    assert Bundle.load(rewritten(tmp_path / "b.fs6d", rename)).parts[0].name == "M8 Öse_[2J"


@pytest.mark.parametrize(
    ("member", "change", "cause"),
    [
        ("codebook", lambda arrays: arrays.pop("rotations"), "missing required field `rotations`"),
        ("codebook", lambda a: a.update(rotations=a["rotations"][:, :3]), "of shape"),
        ("outlines", lambda a: a.update(points=a["points"].astype(np.float32)), "is float32"),
        ("meshes/0", lambda a: a.update(faces=a["faces"] + 99), "vertex that does not exist"),
        ("calibration/tracked", lambda a: a.update(bounds=np.zeros((2, 5))), "8 features"),
    ],
)
def test_arrays_that_break_the_schema_are_refused_on_loading(tmp_path, member, change, cause):
    def spoil(manifest, members):
        name = f"{member}.safetensors"
        arrays = safetensors.numpy.load(members[name])
        change(arrays)
        members[name] = safetensors.numpy.save(arrays)
        manifest["members"][name] = sha256(members[name]).hexdigest()

    with pytest.raises(Fs6dError, match=cause):
        Bundle.load(rewritten(tmp_path / "b.fs6d", spoil))


def test_a_format_1_self_test_opens_as_numbers():
    record = Bundle.load(TINY).notes.self_test
    assert record.bands[0] == Band("demo", 0.18, 0.34, False, 132, 128, Medians(0.0003, 0.001, 1.1))
    assert (record.reported, record.reported_right) == (531, 494)
