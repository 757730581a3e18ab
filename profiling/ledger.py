"""Readings of this process's memory, and a ledger that charges each rise in it to a row."""

import ctypes
import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from fs6d_edge.runtime.backends.cuda import Cuda

RUNTIME = "runtime"
CODEBOOK = "codebook"
WORKSPACE = "feature maps and workspace"
# The rows that are measured one at a time.
SHARES = (RUNTIME, "detector", "rotation", "translation", CODEBOOK, WORKSPACE)
UNACCOUNTED = "unaccounted"
TOTAL = "total"
ROWS = (*SHARES, UNACCOUNTED, TOTAL)


@dataclass(frozen=True)
class Megabytes:
    """An amount of memory: resident in the process, and on the GPU."""

    host: float = 0.0
    device: float = 0.0

    def __add__(self, other: "Megabytes") -> "Megabytes":
        return Megabytes(self.host + other.host, self.device + other.device)

    def __sub__(self, other: "Megabytes") -> "Megabytes":
        return Megabytes(self.host - other.host, self.device - other.device)

    def __mul__(self, factor: float) -> "Megabytes":
        return Megabytes(self.host * factor, self.device * factor)


class Ledger:
    """What each of SHARES has taken. Without `cuda`, nothing is read of a GPU."""

    def __init__(self, cuda: Cuda | None) -> None:
        self.shares = dict.fromkeys(SHARES, Megabytes())
        self._cuda = cuda
        self._free_at_start_mb = self._free_on_device_mb()

    def reading(self) -> Megabytes:
        """All that the process holds, and what has been taken of the GPU since the ledger began."""
        return Megabytes(resident_mb(), self._free_at_start_mb - self._free_on_device_mb())

    @contextmanager
    def charging(self, row: str) -> Iterator[None]:
        """Charge `row` with what the block takes and keeps."""
        before = self.reading()
        yield
        self.shares[row] += self.reading() - before

    def _free_on_device_mb(self) -> float:
        # The driver says only what is free, so other programs' changes count too.
        return self._cuda.call("cudaMemGetInfo") / 1e6 if self._cuda else 0.0


def balance(shares: dict[str, Megabytes], total: Megabytes) -> dict[str, Megabytes]:
    """Each of ROWS. What is unaccounted is negative if the shares come to more than the total."""
    accounted = sum(shares.values(), Megabytes())
    return shares | {UNACCOUNTED: total - accounted, TOTAL: total}


def status_mb(field: str, status: str | None = None) -> float:
    """A field of /proc/PID/status, by default this process's."""
    found = re.search(rf"{field}:\s*(\d+) kB", status or Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6


def resident_mb() -> float:
    """After giving freed memory back, so that a difference is what was really taken."""
    gc.collect()
    with suppress(AttributeError):  # only glibc has it
        ctypes.CDLL(None).malloc_trim(0)
    return status_mb("VmRSS")
