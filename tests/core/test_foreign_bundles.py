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


def unpacked():
    """The manifest of a tiny bundle of format 1, and its other members."""
    with zipfile.ZipFile(TINY) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        members = {name: archive.read(name) for name in manifest["members"]}
    return manifest, members


def packed(folder, manifest_text, members, method=zipfile.ZIP_STORED):
    """The path of a bundle whose manifest is compressed by `method`."""
    path = folder / "b.fs6d"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", manifest_text, method)
        for name, data in members.items():
            archive.writestr(name, data)
    return path


@pytest.fixture(params=range(1, FORMAT + 1))
def released(request):
    """A tiny bundle of each released format."""
    return Bundle.load(FIXTURES / f"format-{request.param}.fs6d")


def test_every_released_format_runs(released, camera, clip):
    errors = check_parity(open_backend(released, "cpu"), released.reference.tensors())
    assert max(errors.values()) < 0.2
    assert PoseEstimator(released.source, camera, backend="cpu").track(clip[0]) == []


def test_every_released_format_can_be_trained_further(released):
    pytest.importorskip("torch")
    from fs6d_edge.training.preparing.start import InitialNetworks
    from fs6d_edge.training.preparing.subjects import subjects_of

    (subject,) = subjects_of(released)
    assert len(subject.mesh.faces) == 12
    assert len(InitialNetworks.from_bundle(released, 2).translation.identity) == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            lambda manifest: manifest.update(format=9, needs="3.1.0"),
            r"format 9.*Upgrade fs6d-edge to 3\.1\.0",
        ),
        (
            lambda manifest: manifest["notes"]["training"][0].update(samples="many"),
            r"training\[0\].samples",
        ),
        (lambda manifest: manifest["notes"]["staging"][0].update(distances=[0, 3]), "distances"),
        (lambda manifest: manifest["notes"]["int8_check"].pop("cpu"), "INT8 check"),
        (lambda manifest: manifest["members"].pop("portraits.safetensors"), "portraits"),
        (
            lambda manifest: manifest["members"].update({"../../x.onnx": ""}),
            r"matching regex.*members",
        ),
        (lambda manifest: manifest.update(objects=manifest["objects"] * 999), "length <= 200"),
        (lambda manifest: manifest.update(objects=manifest["objects"] * 2), "damaged"),
        (lambda manifest: manifest["objects"][0].update(name=["a"]), r"objects\[0\].name"),
        (lambda manifest: manifest["objects"][0].update(diameter_m=-1), "diameter_m"),
        (lambda manifest: manifest.update(notes={}), "damaged"),
    ],
)
def test_a_tampered_manifest_is_refused(tmp_path, camera, change, cause):
    manifest, members = unpacked()
    change(manifest)
    with pytest.raises(Fs6dError, match=cause):
        PoseEstimator(packed(tmp_path, json.dumps(manifest), members), camera)


def test_a_tampered_member_is_refused(tmp_path, camera):
    manifest, members = unpacked()
    members["outlines.safetensors"] = b"other"
    with pytest.raises(Fs6dError, match="checksum of outlines"):
        PoseEstimator(packed(tmp_path, json.dumps(manifest), members), camera)


def test_a_compression_that_cannot_be_held_to_its_size_is_refused(tmp_path):
    manifest, members = unpacked()
    with pytest.raises(Fs6dError, match="not stored or deflated"):
        Bundle.load(packed(tmp_path, json.dumps(manifest), members, zipfile.ZIP_BZIP2))


def test_sizes_are_checked_before_anything_is_unpacked(monkeypatch):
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


@pytest.fixture(scope="module")
def hollow():
    """As `unpacked`, without the graphs' bytes or their ranges, which are most of the manifest."""
    manifest, members = unpacked()
    manifest["notes"]["activation_ranges"] = {name: {} for name in GRAPHS}
    members |= {f"graphs/{name}.onnx": b"" for name in GRAPHS}
    manifest["members"] = {name: sha256(data).hexdigest() for name, data in members.items()}
    return manifest, members


def test_any_damage_to_the_manifest_gives_a_bundle_or_our_error(tmp_path, rng, hollow):
    manifest, members = hollow
    for text in mutations(json.dumps(manifest).encode(), rng, 25):
        try:
            bundle = Bundle.load(packed(tmp_path, text, members))
        except Fs6dError as error:
            assert "b.fs6d" in str(error)
        else:
            assert np.isfinite(bundle.parts[0].unit_symmetries).all()


def test_any_damage_to_the_file_is_noticed_or_harmless(tmp_path, rng):
    _, members = unpacked()
    data = TINY.read_bytes()
    directory_start = len(data) - 1500  # a zip's directory is at its end
    for directory in mutations(data[directory_start:], rng, 2):
        (tmp_path / "b.fs6d").write_bytes(data[:directory_start] + directory)
        try:
            assert Bundle.load(tmp_path / "b.fs6d").members == members
        except Fs6dError as error:
            assert "b.fs6d" in str(error)


def test_a_stored_name_that_cannot_be_printed_opens_as_one_that_can(tmp_path):
    manifest, members = unpacked()
    manifest["objects"][0]["name"] = "M8\u00a0Öse\x1b[2J"
    (part,) = Bundle.load(packed(tmp_path, json.dumps(manifest), members)).parts
    assert part.name == "M8 Öse_[2J"


@pytest.mark.parametrize(
    ("member", "field", "change", "cause"),
    [
        ("codebook", "rotations", None, "missing required field `rotations`"),
        ("codebook", "rotations", lambda rotations: rotations[:, :3], "of shape"),
        ("outlines", "points", lambda points: points.astype(np.float32), "is float32"),
        ("meshes/0", "faces", lambda faces: faces + 99, "vertex that does not exist"),
        ("calibration/tracked", "bounds", lambda _: np.zeros((2, 5)), "8 features"),
    ],
)
def test_arrays_that_break_the_schema_are_refused_on_loading(
    tmp_path, member, field, change, cause
):
    manifest, members = unpacked()
    name = f"{member}.safetensors"
    arrays = safetensors.numpy.load(members[name])
    if change is None:
        del arrays[field]
    else:
        arrays[field] = change(arrays[field])
    members[name] = safetensors.numpy.save(arrays)
    manifest["members"][name] = sha256(members[name]).hexdigest()
    with pytest.raises(Fs6dError, match=cause):
        Bundle.load(packed(tmp_path, json.dumps(manifest), members))


def test_a_format_1_self_test_opens_as_numbers():
    record = Bundle.load(TINY).notes.self_test
    assert record.bands[0] == Band(
        object="demo",
        near_m=0.18,
        far_m=0.34,
        hidden=False,
        instances=132,
        right=128,
        medians=Medians(sideways_m=0.0003, depth_m=0.001, angle_deg=1.1),
    )
    assert (record.reported, record.reported_right) == (531, 494)
