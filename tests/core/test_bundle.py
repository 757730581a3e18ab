import json
import zipfile

import numpy as np
import pytest

from fs6d_edge import DEMO_BUNDLE, Fs6dError
from fs6d_edge.core.bundle import Bundle


def test_a_saved_bundle_opens_whole(demo, tmp_path):
    demo.save(tmp_path / "copy.fs6d")
    copy = Bundle.load(tmp_path / "copy.fs6d")
    assert copy.members == demo.members
    assert copy.notes == demo.notes
    assert np.array_equal(copy.parts[0].centre_m, demo.parts[0].centre_m)


def test_one_changed_byte_is_noticed(tmp_path):
    data = bytearray(DEMO_BUNDLE.read_bytes())
    data[len(data) // 2] ^= 1
    (tmp_path / "b.fs6d").write_bytes(data)
    with pytest.raises(Fs6dError, match="damaged"):
        Bundle.load(tmp_path / "b.fs6d")


def test_a_newer_format_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "b.fs6d", "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": 99}))
    with pytest.raises(Fs6dError, match=r"format 99.*Upgrade"):
        Bundle.load(tmp_path / "b.fs6d")


def test_a_bundle_holds_no_path_of_the_machine_that_made_it(demo):
    for data in demo.members.values():
        assert b"site-packages" not in data
        assert b'.py"' not in data
