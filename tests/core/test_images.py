import cv2
import numpy as np
import pytest
from PIL import Image

from fs6d_edge import Fs6dError
from fs6d_edge.core.images import read_image

RGB = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_deep_images_come_down_to_eight_bits(tmp_path, bits, suffix):
    cv2.imwrite(str(tmp_path / f"i.{suffix}"), RGB[..., ::-1].astype(np.uint16) << (bits - 8))
    assert np.array_equal(read_image(tmp_path / f"i.{suffix}"), RGB)


@pytest.mark.parametrize("mode", ["L", "LA", "RGBA", "P"])
def test_other_modes_become_rgb(tmp_path, mode):
    (image := Image.fromarray(RGB).convert(mode)).save(tmp_path / "é ü.png")
    assert np.array_equal(read_image(tmp_path / "é ü.png"), image.convert("RGB"))


def test_exif_orientation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(RGB)).save(tmp_path / "i.jpg", exif=exif, quality=100, subsampling=0)
    assert np.abs(read_image(tmp_path / "i.jpg").astype(int) - RGB).mean() < 2


def test_floats_and_huge_images_are_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "f.tif"), RGB.astype(np.float32))
    Image.new("1", (12000, 9000)).save(tmp_path / "huge.png")
    for name, cause in (("f.tif", "8- or 16-bit"), ("huge.png", "100 megapixels")):
        with pytest.raises(Fs6dError, match=cause):
            read_image(tmp_path / name)
