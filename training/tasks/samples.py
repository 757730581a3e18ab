"""The tracer's batches as PyTorch's tensors, made on the training device."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import torch
import warp as wp

from fs6d_edge.synthesis.tracing.streams import Arrays
from fs6d_edge.training.loop.task import Batch

# Makes an endless stream from the size of its batches and a seed.
Stream = Callable[[int, int], Iterator[Arrays]]

_LEAST_SAMPLES_A_THREAD = 3


def batches(stream: Stream, size: int, seed: int) -> Iterator[Batch]:
    """Endless batches of `size`. A kernel uses one CPU core, so each core makes a share."""
    threads = _thread_count(size)
    shares = [
        _as_tensors(stream(size // threads, seed * threads + thread)) for thread in range(threads)
    ]
    return shares[0] if threads == 1 else _joined(shares)


def _thread_count(size: int) -> int:
    """The most that can share a batch equally."""
    if torch.cuda.is_available():
        return 1
    most = min(torch.get_num_threads(), size // _LEAST_SAMPLES_A_THREAD)
    return max((count for count in range(1, most + 1) if size % count == 0), default=1)


def _joined(shares: list[Iterator[Batch]]) -> Iterator[Batch]:
    with ThreadPoolExecutor(len(shares)) as pool:
        # The kernels are compiled by the first batch, which threads must not do at once.
        pieces = [next(share) for share in shares]
        while True:
            yield {name: torch.cat([piece[name] for piece in pieces]) for name in pieces[0]}
            pieces = list(pool.map(next, shares))


def _as_tensors(arrays: Iterator[Arrays]) -> Iterator[Batch]:
    """On a GPU the kernels are queued on PyTorch's stream, so neither waits for the host."""
    on_gpu = torch.cuda.is_available()
    queue = wp.stream_from_torch(torch.cuda.current_stream()) if on_gpu else None
    while True:
        with wp.ScopedStream(queue):
            batch = {name: wp.to_torch(array) for name, array in next(arrays).items()}
        yield batch
