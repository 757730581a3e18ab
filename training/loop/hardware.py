"""What training runs on, and how to get the most from it."""

import ctypes
import platform

import cv2
import torch

from fs6d_edge.training.loop import ranks


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def describe_device() -> str:
    several = f"{ranks.count()} × " if ranks.count() > 1 else ""
    if torch.cuda.is_available():
        return several + torch.cuda.get_device_name()
    return f"{several}{platform.machine()} CPU, {torch.get_num_threads()} thread(s)"


def has_bf16() -> bool:
    """Emulated, it is far slower than FP32."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def mixed_precision() -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, has_bf16())


def tracing_device() -> str:
    """Warp's name for the training device."""
    return f"cuda:{torch.cuda.current_device()}" if torch.cuda.is_available() else "cpu"


def tune_process() -> None:
    # Samples are too small to share out, and OpenCV's threads would compete with torch's.
    cv2.setNumThreads(1)
    torch.backends.cudnn.benchmark = True
    # glibc returns large blocks to the kernel, and each step then faults its arrays in anew.
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 1 << 30)
        libc.mallopt(mmap_threshold, 1 << 25)
