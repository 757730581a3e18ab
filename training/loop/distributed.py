"""Training one network in several processes. With one process, each of these does nothing."""

import atexit
import os
from typing import TypeVar

import torch
from torch import nn

from fs6d_edge.training.loop import ranks

Value = TypeVar("Value")


def join() -> None:
    """Take this process's own GPU, and wait for the other processes. A second call is harmless."""
    if ranks.count() == 1 or torch.distributed.is_initialized():
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    torch.distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo")
    atexit.register(torch.distributed.destroy_process_group)


def from_leader(value: Value) -> Value:
    """The leader's `value`, in every process."""
    values = [value]
    if ranks.count() > 1:
        torch.distributed.broadcast_object_list(values)
    return values[0]


def in_step(model: nn.Module) -> nn.Module:
    """`model`, with its gradients averaged over the processes."""
    return nn.parallel.DistributedDataParallel(model) if ranks.count() > 1 else model
