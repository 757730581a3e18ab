"""What training runs on, and how to get the most from it."""

import ctypes
import platform
from typing import TypeVar

import cv2
import torch

from fs6d_edge.training.loop import ranks

# Two of glibc's settings for mallopt, and the sizes to which they are raised.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_MOST_KEPT_BYTES = 1 << 30
_LARGEST_REUSED_BYTES = 1 << 25

Value = TypeVar("Value")


def by_device(on_cpu: Value, on_gpu: Value) -> Value:
    """Whichever is for the training device: a GPU if there is one."""
    return on_gpu if torch.cuda.is_available() else on_cpu


def device() -> torch.device:
    """The training device."""
    return torch.device(by_device(on_cpu="cpu", on_gpu="cuda"))


def describe_device() -> str:
    """For the log, and for a bundle's record."""
    several = f"{ranks.count()} × " if ranks.count() > 1 else ""
    if torch.cuda.is_available():
        return several + torch.cuda.get_device_name()
    return f"{several}{platform.machine()} CPU, {torch.get_num_threads()} thread(s)"


def has_bf16() -> bool:
    """Whether the device has bfloat16 of its own. Emulated, it is far slower than FP32."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def mixed_precision() -> torch.autocast:
    """A block in which networks run in bfloat16, where that is faster."""
    return torch.autocast(device().type, torch.bfloat16, enabled=has_bf16())


def tracing_device() -> str:
    """Warp's name for the training device."""
    return f"cuda:{torch.cuda.current_device()}" if torch.cuda.is_available() else "cpu"


def tune_process() -> None:
    """Set OpenCV, cuDNN and the allocator for training, for the rest of this process."""
    # Samples are too small to share out, and OpenCV's threads would compete with torch's.
    cv2.setNumThreads(1)
    torch.backends.cudnn.benchmark = True
    # glibc returns large blocks to the kernel, and each step then faults its arrays in anew.
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT_BYTES)
        libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED_BYTES)
