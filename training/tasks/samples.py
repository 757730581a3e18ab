"""The tracer's batches as PyTorch's tensors, made on the training device."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import torch
import warp as wp
from torch import Tensor

from fs6d_edge.synthesis.tracing.streams import Arrays

Batch = dict[str, Tensor]
# Makes an endless stream from the size of its batches and a seed.
Stream = Callable[[int, int], Iterator[Arrays]]

_LEAST_SHARE = 3


def batches(stream: Stream, size: int, seed: int) -> Iterator[Batch]:
    """Endless batches of `size`. A kernel uses one CPU core, so each core makes a share."""
    most = 1 if torch.cuda.is_available() else min(torch.get_num_threads(), size // _LEAST_SHARE)
    count = max(n for n in range(1, max(most, 1) + 1) if size % n == 0)
    shares = [_as_tensors(stream(size // count, seed * count + n)) for n in range(count)]
    if count == 1:
        yield from shares[0]
    with ThreadPoolExecutor(count) as pool:
        # The kernels are compiled by the first batch, which threads must not do at once.
        parts = [next(share) for share in shares]
        while True:
            yield {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
            parts = list(pool.map(next, shares))


def _as_tensors(arrays: Iterator[Arrays]) -> Iterator[Batch]:
    """On a GPU the kernels are queued on PyTorch's stream, so neither waits for the host."""
    on_gpu = torch.cuda.is_available()
    queue = wp.stream_from_torch(torch.cuda.current_stream()) if on_gpu else None
    while True:
        with wp.ScopedStream(queue):
            batch = {name: wp.to_torch(array) for name, array in next(arrays).items()}
        yield batch
