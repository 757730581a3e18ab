"""Training the detector on windows of rendered scenes and of photographs."""

from collections.abc import Iterator
from functools import partial

from torch import Tensor

from fs6d_edge.networks.detector import Detector
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.synthesis.tracing.streams import Real, window_batches
from fs6d_edge.training.loop.hardware import mixed_precision
from fs6d_edge.training.loop.task import Batch, Task
from fs6d_edge.training.losses.boxes import detector_losses
from fs6d_edge.training.tasks.samples import batches


class DetectorTask(Task):
    """`focal_px` is the focal length to which frames are scaled for this detector."""

    name = "detector"
    batch_size = 12
    rate = 2e-3

    def __init__(
        self, net: Detector, stock: Stock, focal_px: float, real: Real | None = None
    ) -> None:
        super().__init__()
        self.net = net
        self._stock = stock
        self._focal_px = focal_px
        self._real = real

    def batches(self, size: int, seed: int) -> Iterator[Batch]:
        stream = partial(window_batches, self._stock, self._focal_px, real=self._real)
        return batches(stream, size, seed)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        with mixed_precision():
            logits, codes = self.net(batch["image"])
        return detector_losses(logits.float(), codes.float(), batch)
