"""What the installed PyTorch does with some arguments is learnt by a rehearsal: the first call with
them runs its function on a tiny tensor."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..rule import in_pytorch
from ..stock import unpatched
from ..support import is_eager

REFUSED = "halokern: PyTorch refuses this call"


def setting_of(input: Tensor) -> tuple[Any, ...]:
    """The device, and the state of PyTorch that a rehearsal depends on."""
    kind = "cuda" if input.is_cuda else "cpu"
    autocast = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else None
    return input.device, autocast, torch.are_deterministic_algorithms_enabled()


def rehearse(name: str, *args: Any, **kwargs: Any) -> Tensor | None:
    try:
        return in_pytorch(unpatched(name), args, kwargs)
    except (ValueError, TypeError, RuntimeError, AssertionError):
        return None


def with_strides(output: Tensor, strides: Sequence[int]) -> Tensor:
    """`output` is new. It is copied only if its elements lie elsewhere."""
    if output.stride() == strides:
        return output
    axes = zip(output.shape, output.stride(), strides, strict=True)
    if not all(n <= 1 or old == new for n, old, new in axes):
        return output.new_empty_strided(output.shape, strides).copy_(output)
    if is_eager(output):
        output.data = output.detach().as_strided(output.shape, strides)  # so that it is no view
    return output
