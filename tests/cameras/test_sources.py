from pathlib import Path

import cv2
import numpy as np
import pytest

from fs6d_edge import Fs6dError
from fs6d_edge.cameras.sources import open_source
from fs6d_edge.core.image_headers import JPEG_END
from fs6d_edge.core.images import write_image
from tests.helpers import CLIP

FIXTURES = Path(__file__).parents[1] / "fixtures/cameras"


def test_a_folder_is_read_in_natural_order_as_rgb(tmp_path):
    for number in (10, 2, 1):
        write_image(tmp_path / f"f{number}.PNG", np.full((40, 40, 3), (number, 0, 200), np.uint8))
    (tmp_path / "._f1.png").write_text("a Mac's resource fork")
    colours = [frame.rgb[0, 0].tolist() for frame in open_source(str(tmp_path))]
    assert colours == [[1, 0, 200], [2, 0, 200], [10, 0, 200]]


def test_a_video_gives_every_frame_with_its_time():
    assert [frame.time for frame in open_source(str(CLIP))] == pytest.approx(np.arange(60) / 15)


def write_video(path, codec, clip):
    """Returns the file's contents, once it is seen to play whole."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 15, (160, 120))
    for rgb in clip:
        writer.write(cv2.resize(rgb, (160, 120)))
    writer.release()
    times = [frame.time for frame in open_source(str(path))]
    assert times == pytest.approx(np.arange(len(clip)) / 15, abs=0.002)
    return path.read_bytes()


@pytest.mark.parametrize("kept", [0.5, 0.97])
@pytest.mark.parametrize(
    ("name", "codec"), [("v.avi", "MJPG"), ("v.mkv", "mp4v"), ("v.ismv", "mp4v"), ("v.ts", "mp4v")]
)
def test_a_cut_off_video_is_an_error_and_not_a_short_one(tmp_path, clip, name, codec, kept):
    data = write_video(tmp_path / name, codec, clip)
    odd_length = int(len(data) * kept) | 1  # never a whole number of MPEG-TS packets
    (tmp_path / name).write_bytes(data[:odd_length])
    with pytest.raises(Fs6dError, match="damaged"):
        list(open_source(str(tmp_path / name)))


def test_a_damaged_jpeg_in_a_video_is_an_error(tmp_path, clip):
    data = bytearray(write_video(tmp_path / "v.avi", "MJPG", clip[:5]))
    end = data.rindex(JPEG_END)
    data[end - 700 : end] = b"\xff" * 700
    (tmp_path / "v.avi").write_bytes(data)
    with pytest.raises(Fs6dError, match="damaged at frame 4"):
        list(open_source(str(tmp_path / "v.avi")))


def test_h264_that_changes_shape_is_never_stretched(tmp_path):
    wide = (FIXTURES / "96x48.h264").read_bytes()
    tall = (FIXTURES / "96x80.h264").read_bytes()
    (tmp_path / "v.h264").write_bytes(wide + wide)
    assert [frame.rgb.shape for frame in open_source(str(tmp_path / "v.h264"))] == [(48, 96, 3)] * 6
    for repeats in (1, 100):  # within FFmpeg's first look at the file, and after it
        (tmp_path / "v.h264").write_bytes(wide * repeats + tall)
        shapes = []
        with pytest.raises(Fs6dError, match="changes its frame size"):
            for frame in open_source(str(tmp_path / "v.h264")):
                shapes.append(frame.rgb.shape)
        assert shapes in ([], [(48, 96, 3)] * 3 * repeats)
