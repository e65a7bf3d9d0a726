"""The norms, which work in float32 or float64 and round once."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._arguments.norms import NAMES, read_activation
from ..._generated import arguments
from ..._generated.names import ACTIVATIONS
from ..._generated.options import check_hardtanh
from ..._native.errors import BadValue


def then_activated(
    norm: Callable[[], Tensor], input: Tensor, activation: Any, residual: Any
) -> Tensor:
    """The last two are checked first, as the norm may update its running statistics."""
    code, options = read_activation(activation)
    if residual is not None and residual.shape != input.shape:
        raise BadValue(
            f"halokern: residual must have the shape of input, {[*input.shape]}, "
            f"got {[*residual.shape]}"
        )
    if NAMES[code] == "hardtanh":
        check_hardtanh(*options, *[*ACTIVATIONS["hardtanh"].values()][len(options) :])
    output = norm() if residual is None else norm() + residual
    if NAMES[code] == "gelu_tanh":
        return F.gelu(output, approximate="tanh")
    return getattr(F, NAMES[code])(output, *options) if code else output


def _wide(tensor: Any) -> Any:
    return (
        tensor.float() if getattr(tensor, "dtype", None) in (torch.half, torch.bfloat16) else tensor
    )


def _norm(a: Any, norm: Callable[..., Tensor]) -> Tensor:
    """`norm` takes the input, the weight and the bias."""
    operands = _wide(a.input), _wide(a.weight), _wide(a.bias)
    output = then_activated(lambda: norm(*operands), a.input, a.activation, a.residual)
    return output if output.dtype == a.input.dtype else output.to(a.input.dtype)


def _with_running_statistics(a: Any, stock: Callable[..., Tensor], updates: bool) -> Tensor:
    given = a.running_mean, a.running_var
    wide = [_wide(each) for each in given]
    output = _norm(a, lambda x, *affine: stock(x, *wide, *affine, updates, a.momentum, a.eps))
    for own, copy in zip(given, wide, strict=True):
        if updates and own is not copy:
            own.copy_(copy)
    return output


def group_norm(a: arguments.GroupNorm) -> Tensor:
    if a.weight is None and a.bias is not None:  # for which PyTorch's has no gradient
        a = a._replace(weight=torch.ones_like(a.bias))
    return _norm(a, lambda x, weight, bias: F.group_norm(x, a.num_groups, weight, bias, a.eps))


def instance_norm(a: arguments.InstanceNorm) -> Tensor:
    return _with_running_statistics(a, F.instance_norm, a.use_input_stats)


def batch_norm(a: arguments.BatchNorm) -> Tensor:
    return _with_running_statistics(a, F.batch_norm, a.training)
