"""The activations and the losses."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.fx import Proxy

from ..targets import as_tensor


def is_autocast(input: Any) -> bool:
    if isinstance(input, Proxy) or not (input.is_cuda or input.is_cpu):
        return False
    return torch.is_autocast_enabled(input.device.type)


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    return F.gelu(input, approximate=approximate)


def rrelu_with_noise(
    input: Tensor,
    lower: float = 1.0 / 8,
    upper: float = 1.0 / 3,
    training: bool = False,
    inplace: bool = False,
) -> tuple[Tensor, Tensor]:
    share = torch.rand_like(input) if training else torch.full_like(input, 0.5)
    noise = torch.where(input > 0, 1.0, lower + share * (upper - lower))
    return input.mul_(noise) if inplace else input * noise, noise


def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None = None, *args: Any, **kwargs: Any
) -> Tensor:
    """Takes autocast and mixed types, as ours does."""
    target, weight = as_tensor(target, input), as_tensor(weight, input)
    if isinstance(input, Proxy) or isinstance(target, Proxy) or not input.is_floating_point():
        return F.binary_cross_entropy(input, target, weight, *args, **kwargs)
    is_mixed = target.dtype != input.dtype and target.is_floating_point()
    if input.element_size() == 2 and (is_mixed or is_autocast(input)):
        input = input.float()
    if target.dtype != input.dtype:
        target = target.to(input.dtype)
    if is_autocast(input):
        with torch.autocast(input.device.type, enabled=False):
            return F.binary_cross_entropy(input, target, weight, *args, **kwargs)
    return F.binary_cross_entropy(input, target, weight, *args, **kwargs)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Any,
    weight: Any = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Any = None,
) -> Tensor:
    target, weight, pos_weight = (as_tensor(x, input) for x in (target, weight, pos_weight))
    if isinstance(target, Tensor) and isinstance(input, Tensor) and not target.is_floating_point():
        target = target.to(input.dtype)
    options = size_average, reduce, reduction
    return F.binary_cross_entropy_with_logits(input, target, weight, *options, pos_weight)
