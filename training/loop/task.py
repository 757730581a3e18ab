"""What the training loop needs to know of whatever it trains."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from torch import Tensor, nn

from fs6d_edge.core.notes import NetworkName

Batch = dict[str, Tensor]


class Task(nn.Module, ABC):
    """A network, its samples and its losses."""

    name: NetworkName
    batch_size: int  # on a CPU
    rate: float
    earlier_samples = 0  # of the training that this continues

    @abstractmethod
    def batches(self, size: int, seed: int) -> Iterator[Batch]:
        """Endless, and on the training device."""

    @abstractmethod
    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Weighted terms, to be summed."""

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self.losses(batch)
