"""Binary cross entropy, of probabilities and of logits."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, is_grad_enabled
from torch.compiler import is_dynamo_compiling

from ..._arguments.hints import Reduction, Weights
from ..._arguments.logits import read_reduction
from ..._generated.options import REDUCTIONS
from ..._native.errors import BadValue, Refusal
from ..portable import pointwise as portable
from ..rule import served
from ..support import REALS, sharding_for, unsupported
from ..targets import as_tensor, is_data
from .gradients import Derivatives, Gradient, widened
from .kernels import TYPE_CODES, is_plain, kernel
from .library import define, operator_named
from .nodes import FromOperands, recorder

NONE, SUM, MEAN = map(REDUCTIONS.index, ("none", "sum", "mean"))
_HALF_TYPES = (torch.float16, torch.bfloat16)
_OF_PROBABILITIES, _OF_LOGITS = "binary_cross_entropy", "binary_cross_entropy_with_logits"


class _OfLoss(Gradient):
    """The gradient for the input or for the target."""

    def derivatives(
        self, needed: Sequence[bool], outer: Tensor, grad: Any, *kept: Any
    ) -> Derivatives:
        *operands, reduction = kept
        x, t, weight, *pos_weight = (None if item is None else widened(item) for item in operands)
        assert x is not None and t is not None
        outer = widened(outer) / x.numel() if reduction == MEAN else widened(outer)
        of_grad = self(outer, x, t, weight, *pos_weight, NONE)
        of_grad = of_grad if reduction == NONE else of_grad.sum()

        # The loss's second derivatives by x twice, and by x and t. That by t twice is 0.
        if pos_weight:  # which only the loss with logits takes
            p = 1 if pos_weight[0] is None else pos_weight[0]
            rising, falling = torch.sigmoid(x), torch.sigmoid(-x)
            twice, mixed = (1 - t + p * t) * rising * falling, -(rising + p * falling)
        else:
            twice = t / x.clamp(min=1e-12) ** 2 + (1 - t) / (1 - x).clamp(min=1e-12) ** 2
            mixed = -1 / (x * (1 - x)).clamp(min=1e-12)
        factor = outer * grad if weight is None else outer * grad * weight
        if self.name.endswith("_target_backward"):
            return of_grad, factor * mixed, torch.zeros_like(t)
        return of_grad, factor * twice, factor * mixed


def _define(name: str) -> None:
    forward, record = kernel(name), recorder(FromOperands, name)
    gradients = _OfLoss(f"{name}_backward"), _OfLoss(f"{name}_target_backward")

    def loss(input: Tensor, target: Tensor, dtype: int, *options: Any) -> Tensor:
        output = forward(input, target, dtype, *options)
        if not is_grad_enabled():
            return output
        for weight in (weights := options[:-1]):
            if weight is not None and weight.requires_grad:
                raise Refusal("halokern: the kernel has no gradient for weight or pos_weight")
        if input.requires_grad or target.requires_grad:
            record(input, target, (output, weights, (gradients, options[-1])))
        return output

    define(name, loss)
    for gradient in gradients:
        define(gradient.name, gradient)


_define(_OF_PROBABILITIES)
_define(_OF_LOGITS)


def _run(
    name: str,
    input: Tensor,
    target: Tensor,
    weights: Sequence[Any],
    reduction: int,
    dtype: torch.dtype,
) -> Tensor:
    return operator_named(name)(input, target, TYPE_CODES[dtype], *weights, reduction)


def loss_unsupported(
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
        if (is_dynamo_compiling() or not is_plain(operand)) and (
            reason := unsupported(operand, REALS)
        ):
            return reason
        if operand is not target and operand.requires_grad and torch.is_grad_enabled():
            return "a weight that needs a gradient"
        if operand.device != input.device:
            return "an operand on another device"
    if sharding_for(target) and not sharding_for(input):
        return "a sharded target with a whole input"
    return None


def _loss(
    name: str,
    input: Tensor,
    target: Tensor,
    weight: Any,
    pos_weight: Any,
    size_average: bool | None,
    reduce: bool | None,
    reduction: str,
) -> Tensor:
    code = read_reduction(reduction, size_average, reduce)
    if is_data(target) or weight is not None or pos_weight is not None:
        target, weight, pos_weight = (as_tensor(x, input) for x in (target, weight, pos_weight))
    if target.shape != input.shape:
        raise BadValue(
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

    weights = (weight, pos_weight) if name == _OF_LOGITS else (weight,)
    dtype = operands if result == input.dtype else result
    if sharding := sharding_for(input):
        loss = sharding.loss(partial(_run, name), input, target, weights, code, dtype)
    else:
        loss = operator_named(name)(input, target, TYPE_CODES[dtype], *weights, code)
    return loss if loss.dtype == result else loss.to(result)


@served(portable.binary_cross_entropy, unsupported=loss_unsupported)
def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Weights = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: Reduction = "mean",
) -> Tensor:
    """The cross entropy of probabilities. A value outside [0, 1] is an error."""
    return _loss(_OF_PROBABILITIES, input, target, weight, None, size_average, reduce, reduction)


@served(portable.binary_cross_entropy_with_logits, unsupported=loss_unsupported)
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
    return _loss(_OF_LOGITS, input, target, weight, pos_weight, size_average, reduce, reduction)
