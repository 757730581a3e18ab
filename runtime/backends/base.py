"""What every backend does."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.graphs import Precision


class Backend(Protocol):
    """Runs the graphs of core.graphs. The codebook is given once, when the backend is made."""

    name: str
    precision: Precision

    def run(
        self, graphs: Sequence[str], feeds: Mapping[str, Array], wanted: Sequence[str]
    ) -> dict[str, Array]:
        """Run `graphs` in order, each seeing the feeds and the outputs of those before it."""
        ...

    def close(self) -> None:
        """Free what it holds. It cannot run afterwards."""
        ...
