import os
import struct
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from fs6d_edge import Fs6dError
from fs6d_edge.core.decoding import whole_picture
from fs6d_edge.core.images import decode_image, read_image, read_images

RGB = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_deep_images_come_down_to_eight_bits(tmp_path, bits, suffix):
    cv2.imwrite(str(tmp_path / f"i.{suffix}"), RGB[..., ::-1].astype(np.uint16) << (bits - 8))
    assert np.array_equal(read_image(tmp_path / f"i.{suffix}"), RGB)


@pytest.mark.parametrize("mode", ["L", "LA", "RGBA", "P"])
def test_other_modes_become_rgb(tmp_path, mode):
    image = Image.fromarray(RGB).convert(mode)
    image.save(tmp_path / "é ü.png")
    assert np.array_equal(read_image(tmp_path / "é ü.png"), image.convert("RGB"))


def test_exif_orientation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # to be turned a quarter clockwise
    Image.fromarray(np.rot90(RGB)).save(tmp_path / "i.jpg", exif=exif, quality=100, subsampling=0)
    assert np.abs(read_image(tmp_path / "i.jpg").astype(int) - RGB).mean() < 2


def test_floats_and_huge_images_are_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "f.tif"), RGB.astype(np.float32))
    Image.new("1", (12000, 9000)).save(tmp_path / "huge.png")
    for name, cause in (("f.tif", "8- or 16-bit"), ("huge.png", "100 megapixels")):
        with pytest.raises(Fs6dError, match=cause):
            read_image(tmp_path / name)


def noisy_jpeg(*settings):
    rgb = cv2.resize(RGB, (640, 480))
    _, encoded = cv2.imencode(".jpg", rgb, settings)
    return encoded.tobytes()


def with_a_packet_lost(data):
    """Copies that each lack 1400 bytes, at places all along the data."""
    for start in np.linspace(2000, len(data) - 2000, 24).astype(int):
        yield data[:start] + data[start + 1400 :]


@pytest.mark.parametrize("settings", [(), (cv2.IMWRITE_JPEG_RST_INTERVAL, 40)])
def test_a_jpeg_that_lost_bytes_is_refused_without_a_word_from_the_decoder(
    tmp_path, capfd, settings
):
    data = noisy_jpeg(*settings)
    assert decode_image(data, "whole") is not None
    for damaged in with_a_packet_lost(data):
        (tmp_path / "i.jpg").write_bytes(damaged)
        with pytest.raises(Fs6dError, match="damaged"):
            read_image(tmp_path / "i.jpg")
    assert capfd.readouterr().err == ""


def test_a_progressive_jpeg_that_lost_bytes_is_refused_unless_only_fine_detail_went():
    data = noisy_jpeg(cv2.IMWRITE_JPEG_PROGRESSIVE, 1)
    whole = decode_image(data, "whole")
    for damaged in with_a_packet_lost(data):
        found = decode_image(damaged, "cut")
        assert found is None or cv2.absdiff(found, whole).mean() < 3


@pytest.mark.parametrize(("marker", "spare"), [(b"\xff\xdb", 3), (b"\xff\xd9", 500)])
def test_a_webcams_spare_bytes_are_no_damage_and_hide_none(marker, spare):
    data = noisy_jpeg()
    padded = data.replace(marker, bytes(spare) + marker, 1)
    assert np.array_equal(decode_image(padded, "padded"), decode_image(data, "plain"))
    assert decode_image(padded[:9000] + padded[14000:], "cut") is None


def test_a_huge_jpeg_is_refused_from_its_header(tmp_path, monkeypatch):
    thumbnail = b"\xff\xe1\x00\x0b\xff\xc0\x00\x11\x08\x00\x10\x00\x10"
    data = noisy_jpeg().replace(struct.pack(">HH", 480, 640), struct.pack(">HH", 30000, 30000), 1)
    (tmp_path / "i.jpg").write_bytes(data[:2] + thumbnail + data[2:])
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(Fs6dError, match="100 megapixels"):
        read_image(tmp_path / "i.jpg")


def test_deep_frames_of_one_camera_share_one_scale(tmp_path):
    paths = [tmp_path / f"{number}.png" for number in range(3)]
    for path, glint in zip(paths, (800, 4095, 1100), strict=True):
        frame = np.full((40, 40), 800, np.uint16)
        frame[0, 0] = glint
        cv2.imwrite(str(path), frame)
    assert [rgb[9, 9, 0] for rgb in read_images(paths)] == [50, 50, 50]


def test_threads_that_read_images_leave_standard_error_as_it_was(tmp_path, capfd):
    def write_and_decode_nothing():
        os.write(2, b"during\n")

    (tmp_path / "i.jpg").write_bytes(noisy_jpeg())
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(read_image, [tmp_path / "i.jpg"] * 40))
    os.write(2, b"after\n")
    whole_picture(write_and_decode_nothing, padded=False)
    assert capfd.readouterr().err == "after\nduring\n"
