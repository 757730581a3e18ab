"""Training in several processes, as torchrun starts them. One process alone is the leader."""

import atexit
import os
from typing import TypeVar

import torch
from torch import distributed, nn

T = TypeVar("T")


def rank() -> int:
    return int(os.environ.get("RANK", "0"))


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))


def count_here() -> int:
    """The processes on this machine."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", "1"))


def is_leader() -> bool:
    """Only the leader reads and writes files, so machines need no shared disk."""
    return rank() == 0


def join() -> None:
    if count() > 1 and not distributed.is_initialized():
        if torch.cuda.is_available():
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo")
        atexit.register(distributed.destroy_process_group)


def from_leader(value: T) -> T:
    box = [value]
    if count() > 1:
        distributed.broadcast_object_list(box)
    return box[0]


def in_step(model: nn.Module) -> nn.Module:
    """`model`, with its gradients averaged over the processes."""
    return nn.parallel.DistributedDataParallel(model) if count() > 1 else model
