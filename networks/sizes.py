"""The sizes that the networks are built in. A bundle records its own by name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Size:
    """The choices that differ between sizes. The defaults are the small one's."""

    # Dense convolutions train several times faster for each multiplication than separable ones.
    pose_trunk: str = "resnet18.tv_in1k"
    # Residual blocks that work at 8x8 cells, knowing which object is wanted. Hidden parts of an
    # outline must be inferred from far away, and depth is cheapest at that resolution.
    context_blocks: int = 2
    # Channels of the translation decoder at 16x16, on entering 32x32, and at its end.
    decoder_widths: tuple[int, int, int] = (96, 64, 48)
    # Deep and thin: it sees 2.3 times the pixels in the time of three ResNet-18 blocks.
    detector_trunk: str = "mobilenetv4_conv_small.e2400_r224_in1k"
    # Channels of the detector's neck at strides 16 and 8.
    detector_widths: tuple[int, int] = (96, 64)
    # Frames are scaled so that a part at the far end of its range is this many pixels across.
    far_part_px: float | None = 32.0


SIZES = {
    "small": Size(),
    "large": Size(
        pose_trunk="resnet34.tv_in1k",
        context_blocks=3,
        decoder_widths=(160, 96, 80),
        detector_widths=(160, 96),
        far_part_px=44.0,
    ),
    # The networks of format-1 bundles.
    "original": Size(context_blocks=0, detector_trunk="resnet18.tv_in1k", far_part_px=None),
}
