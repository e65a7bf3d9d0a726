"""Tells which way a call must go: straight to the kernel, through autograd, or shard by shard."""

from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling


def is_eager(tensor: Tensor) -> bool:
    return type(tensor) in (Tensor, torch.nn.Parameter) and not is_compiling()


def is_plain(tensor: Tensor) -> bool:
    """Whether the call can skip autograd and tracing, which cost more than a small kernel."""
    return (
        type(tensor) is Tensor
        and not (tensor.requires_grad and torch.is_grad_enabled())
        and not is_compiling()
    )


def sharding_for(tensor: Tensor) -> Any:
    """The sharding rules if this is a DTensor. Importing them is slow, so it waits until then."""
    if type(tensor).__name__ != "DTensor":
        return None
    from . import _sharding

    return _sharding
