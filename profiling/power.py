"""Power, where the machine exposes it."""

import re
import shutil
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SYSFS = Path("/sys/class")
# VDD_IN is an Orin Nano's or NX's total. An AGX Orin's is the sum of the other three.
_TOTAL_RAILS = (("VDD_IN",), ("VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"))
Meter = Callable[[], float]  # watts


def find_meter(on_gpu: bool) -> tuple[str, Meter] | None:
    for name, find in (("module", _jetson), ("GPU", _nvidia_smi) if on_gpu else ("CPU", _rapl)):
        with suppress(OSError, ValueError):
            if meter := find():
                meter()
                return name, meter
    return None


@contextmanager
def measuring(meter: Meter | None) -> Iterator[Callable[[], float | None]]:
    """Yield the function that gives the mean watts so far."""
    samples, done = list[float](), threading.Event()

    def sample() -> None:
        while meter and not done.wait(0.2):
            samples.append(meter())

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield lambda: statistics.fmean(samples[1:]) if samples[1:] else None
    finally:
        done.set()


def _jetson() -> Meter | None:
    rails = {
        label.read_text().strip(): (label.parent, re.sub(r"\D", "", label.name))
        for name in SYSFS.glob("hwmon/*/name")
        if name.read_text().strip() == "ina3221"
        for label in name.parent.glob("in[1-3]_label")
    }
    chosen = next(
        ([rails[n] for n in names] for names in _TOTAL_RAILS if rails.keys() >= {*names}), None
    )
    if not chosen:
        return None
    return lambda: sum(
        _number(folder / f"in{n}_input") * _number(folder / f"curr{n}_input") / 1e6
        for folder, n in chosen
    )


def _nvidia_smi() -> Meter | None:
    query = ["nvidia-smi", "--id=0", "--query-gpu=power.draw", "--format=csv,noheader,nounits"]
    if not shutil.which(query[0]):
        return None
    return lambda: float(subprocess.run(query, capture_output=True, text=True).stdout)


def _rapl() -> Meter:
    counter = SYSFS / "powercap/intel-rapl:0/energy_uj"
    last = _number(counter), time.monotonic()

    def meter() -> float:
        nonlocal last
        before, last = last, (_number(counter), time.monotonic())
        return max(last[0] - before[0], 0) / 1e6 / (last[1] - before[1])

    return meter


def _number(path: Path) -> float:
    return float(path.read_text())
