"""The losses of halokern.functional."""

from typing import Any

import torch
from torch import Tensor

from . import _portable
from ._arguments import choice
from ._hints import Reduction
from ._kernels import MEAN, NONE, SUM
from ._library import operator_named
from ._logit_arguments import REDUCTIONS
from ._obstacles import REALS, obstacle, sharding_for
from ._rule import served
from ._targets import Weights, as_tensor, is_data

_HALF_TYPES = (torch.float16, torch.bfloat16)


def loss_obstacle(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: Any = None,
    reduce: Any = None,
    reduction: Any = None,
    pos_weight: Tensor | None = None,
) -> str | None:
    for operand in (target, weight, pos_weight):
        if operand is None or is_data(operand):
            continue
        if reason := obstacle(operand, REALS):
            return reason
        if operand is not target and operand.requires_grad and torch.is_grad_enabled():
            return "a weight that needs a gradient"
        if operand.device != input.device:
            return "an operand on another device"
    if sharding_for(target) and not sharding_for(input):
        return "a sharded target with a whole input"
    return None


def _loss(
    logits: bool,
    input: Tensor,
    target: Tensor,
    weight: Any,
    pos_weight: Any,
    size_average: bool | None,
    reduce: bool | None,
    reduction: str,
) -> Tensor:
    if size_average is not None or reduce is not None:
        code = NONE if reduce == 0 else SUM if size_average == 0 else MEAN
    else:
        code = choice("reduction", reduction, REDUCTIONS)
    if is_data(target) or weight is not None or pos_weight is not None:
        target, weight, pos_weight = (as_tensor(x, input) for x in (target, weight, pos_weight))
    if target.shape != input.shape:
        raise ValueError(
            f"Target size ({target.shape}) must be the same as input size ({input.shape})"
        )

    # The kernels take a 16-bit input as it is, beside other operands of its type or of float32.
    operands = result = input.dtype
    if result in _HALF_TYPES:
        if target.dtype != result and target.is_floating_point():
            operands = result = torch.float32
        elif any(factor is not None and factor.dtype != result for factor in (weight, pos_weight)):
            operands = torch.float32  # a narrowed weight could overflow
        if torch.is_autocast_enabled(input.device.type):
            result = torch.float32
    if target.dtype != operands:
        target = target.to(operands)
    if weight is not None:
        weight = weight.to(operands)
    if pos_weight is not None:
        pos_weight = pos_weight.to(operands)

    widen = result != input.dtype
    if sharding := sharding_for(input):
        loss = sharding.loss(input, target, (weight, pos_weight), logits, code, widen)
    else:
        loss = operator_named("bce")(input, target, weight, pos_weight, logits, code, widen)
    return loss if loss.dtype == result else loss.to(result)


@served(_portable.binary_cross_entropy, obstacle=loss_obstacle)
def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Weights = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: Reduction = "mean",
) -> Tensor:
    """The cross entropy of probabilities. A value outside [0, 1] is an error."""
    return _loss(False, input, target, weight, None, size_average, reduce, reduction)


@served(_portable.binary_cross_entropy_with_logits, obstacle=loss_obstacle)
def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Weights = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: Reduction = "mean",
    pos_weight: Weights = None,
) -> Tensor:
    """The cross entropy of sigmoid(input), stable for any size of input."""
    return _loss(True, input, target, weight, pos_weight, size_average, reduce, reduction)
