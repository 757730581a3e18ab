import cv2
import numpy as np
import pytest

from fs6d_edge import Fs6dError
from fs6d_edge.core.images import write_image
from fs6d_edge.runtime.sources import open_source
from tests.helpers import CLIP


def test_a_folder_is_read_in_natural_order_as_rgb(tmp_path):
    for n in (10, 2, 1):
        write_image(tmp_path / f"f{n}.PNG", np.full((40, 40, 3), (n, 0, 200), np.uint8))
    (tmp_path / "._f1.png").write_text("a Mac's resource fork")
    assert [f.rgb[0, 0].tolist() for f in open_source(str(tmp_path))] == [
        [n, 0, 200] for n in (1, 2, 10)
    ]


def test_a_video_gives_every_frame_with_its_time():
    assert [frame.time for frame in open_source(str(CLIP))] == pytest.approx(np.arange(60) / 15)


def test_a_cut_off_video_is_an_error_and_not_a_short_one(tmp_path, clip):
    path = tmp_path / "v.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 15, (640, 480))
    for rgb in clip:
        writer.write(rgb)
    writer.release()
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(Fs6dError, match="damaged"):
        list(open_source(str(path)))
