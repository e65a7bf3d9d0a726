"""The losses of halokern.functional."""

import torch
from torch import Tensor
from torch.nn import _reduction

from ._ops import no_grad_ops, ops
from ._routes import is_plain, sharding_for

_HALF_TYPES = (torch.float16, torch.bfloat16)
_plain_bce = no_grad_ops.bce.default._op


def _loss(
    logits: bool,
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    pos_weight: Tensor | None,
    size_average: bool | None,
    reduce: bool | None,
    reduction: str,
) -> Tensor:
    legacy = size_average is not None or reduce is not None
    code = (
        _reduction.legacy_get_enum(size_average, reduce)
        if legacy
        else _reduction.get_enum(reduction)
    )
    if target.shape != input.shape:
        raise ValueError(
            f"Target size ({target.shape}) must be the same as input size ({input.shape})"
        )

    # The kernels take a 16-bit input with a float32 target as it is.
    is_half = input.dtype in _HALF_TYPES
    if target.dtype != input.dtype:
        target = target.to(torch.float32 if is_half and target.is_floating_point() else input.dtype)
    if weight is not None and weight.dtype != target.dtype:
        weight = weight.to(target.dtype)
    if pos_weight is not None and pos_weight.dtype != target.dtype:
        pos_weight = pos_weight.to(target.dtype)
    widen = is_half and input.device.type != "meta" and torch.is_autocast_enabled(input.device.type)

    if weight is None and pos_weight is None and is_plain(input) and is_plain(target):
        return _plain_bce(input, target, None, None, logits, code, widen)
    if sharding := sharding_for(input):
        return sharding.loss(input, target, (weight, pos_weight), logits, code, widen)
    return ops.bce.default(input, target, weight, pos_weight, logits, code, widen)


def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The cross entropy of probabilities. Values outside [0, 1] give NaN."""
    return _loss(False, input, target, weight, None, size_average, reduce, reduction)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """The cross entropy of sigmoid(input), stable for any size of input."""
    return _loss(True, input, target, weight, pos_weight, size_average, reduce, reduction)
