"""The activations of halokern.functional."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import increment_version

from . import _in_place
from ._ops import ACTIVATIONS, FROM_RESULT, WITH_MASK, no_grad_ops, ops
from ._routes import is_eager, is_plain, sharding_for

_PLAIN = {
    name: getattr(no_grad_ops, name).default._op for name in (*ACTIVATIONS, "rrelu_with_mask")
}
_PLAIN_IN_PLACE = {name: getattr(no_grad_ops, f"{name}_").default._op for name in ACTIVATIONS}


def _needs_gradient(input: Tensor) -> bool:
    return input.requires_grad and torch.is_grad_enabled()


def _suits_a_mask(input: Tensor) -> bool:
    """Masks are fast for dense tensors."""
    layout = {4: torch.channels_last, 5: torch.channels_last_3d}.get(input.dim())
    dense = input.is_contiguous() or (
        layout is not None and input.is_contiguous(memory_format=layout)
    )
    return dense and not sharding_for(input)


def _with_mask(name: str, input: Tensor, inplace: bool, *options: Any) -> Tensor:
    if inplace and is_eager(input):
        _in_place.check_writable(input)
        return _in_place.FromMask.apply(input, name, *options)
    output = getattr(ops, f"{name}_with_mask").default(input, *options)[0]
    return input.copy_(output) if inplace else output  # a compiler removes the copy


def _activation(name: str, input: Tensor, inplace: bool, *options: float) -> Tensor:
    if is_plain(input):
        if not inplace:
            return _PLAIN[name](input, *options)
        increment_version(input)
        _PLAIN_IN_PLACE[name](input, *options)
        return input
    if name in WITH_MASK and _needs_gradient(input) and _suits_a_mask(input):
        return _with_mask(name, input, inplace, *options)
    if not inplace:
        function = getattr(ops, name).default
        sharding = sharding_for(input)
        return (
            sharding.pointwise(function, input, *options) if sharding else function(input, *options)
        )
    if is_eager(input) and name in FROM_RESULT:
        _in_place.check_writable(input)
        return _in_place.FromResult.apply(input, name, *options)
    # The gradient needs the input. A compiler removes these copies.
    return input.copy_(_activation(name, input.clone(), False, *options))


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """input where it is positive, and negative_slope * input elsewhere."""
    return _activation("leaky_relu", input, inplace, negative_slope)


def leaky_relu_(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """leaky_relu in place."""
    return leaky_relu(input, negative_slope, True)


def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """Clamps to [min_val, max_val]."""
    if not min_val <= max_val:
        raise ValueError(
            f"min_val cannot be greater than max_val, or either NaN, got {min_val} and {max_val}"
        )
    return _activation("hardtanh", input, inplace, min_val, max_val)


def hardtanh_(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """hardtanh in place."""
    return hardtanh(input, min_val, max_val, True)


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """max(input, 0)."""
    return _activation("relu", input, inplace)


def relu_(input: Tensor) -> Tensor:
    """relu in place."""
    return _activation("relu", input, True)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """Clamps to [0, 6]."""
    return _activation("relu6", input, inplace)


def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """relu6(input + 3) / 6."""
    return _activation("hardsigmoid", input, inplace)


def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """input * hardsigmoid(input)."""
    return _activation("hardswish", input, inplace)


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """input where it is positive, and alpha * (exp(input) - 1) elsewhere."""
    return _activation("elu", input, inplace, alpha)


def elu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    """elu in place. Its gradient needs an alpha of at least 0."""
    return elu(input, alpha, True)


def sigmoid(input: Tensor) -> Tensor:
    """1 / (1 + exp(-input))."""
    return _activation("sigmoid", input, False)


def sigmoid_(input: Tensor) -> Tensor:
    """sigmoid in place."""
    return _activation("sigmoid", input, True)


def tanh(input: Tensor) -> Tensor:
    """The hyperbolic tangent."""
    return _activation("tanh", input, False)


def tanh_(input: Tensor) -> Tensor:
    """tanh in place."""
    return _activation("tanh", input, True)


def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """log(1 + exp(beta * input)) / beta, and input itself where beta * input > threshold."""
    return _activation("softplus", input, False, beta, threshold)


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """input times the normal distribution function of input, or its approximation by "tanh"."""
    if approximate not in ("none", "tanh"):
        raise RuntimeError(f"approximate must be 'none' or 'tanh', got {approximate!r}")
    return _activation("gelu" if approximate == "none" else "gelu_tanh", input, False)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """input * sigmoid(input)."""
    return _activation("silu", input, inplace)


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """input * tanh(softplus(input))."""
    return _activation("mish", input, inplace)


def _check_rrelu_bounds(lower: float, upper: float) -> None:
    if not -math.inf < lower <= upper < math.inf:
        raise RuntimeError(
            f"rrelu needs finite bounds with lower at most upper, got {lower} and {upper}"
        )


def _draw_state(input: Tensor) -> Tensor:
    """Drawn on the device, the state follows torch.manual_seed, checkpointing and graph replay."""
    return torch.randint(1 << 62, (2,), device=input.device)


def rrelu_with_noise(
    input: Tensor,
    lower: float = 1.0 / 8,
    upper: float = 1.0 / 3,
    training: bool = False,
    inplace: bool = False,
) -> tuple[Tensor, Tensor]:
    """rrelu, and the factor that it applied to each element."""
    _check_rrelu_bounds(lower, upper)
    if inplace and not is_eager(input):
        output, noise = rrelu_with_noise(input.clone(), lower, upper, training)
        return input.copy_(output), noise

    state = _draw_state(input) if training else None
    if inplace:
        _in_place.check_writable(input)
        noises: list[Tensor] = []
        return _in_place.FromNoise.apply(input, noises, state, lower, upper), noises[0]
    if sharding := sharding_for(input):
        return sharding.rrelu(input, state, lower, upper)
    return (no_grad_ops if is_plain(input) else ops).rrelu.default(input, state, lower, upper, 0)


def rrelu(
    input: Tensor,
    lower: float = 1.0 / 8,
    upper: float = 1.0 / 3,
    training: bool = False,
    inplace: bool = False,
) -> Tensor:
    """leaky_relu with a random slope for each element in training, and the mean slope otherwise."""
    _check_rrelu_bounds(lower, upper)
    if not training:
        return leaky_relu(input, (lower + upper) / 2, inplace)
    # In other layouts a draw costs four times as much, and so the noise is worth keeping.
    if input.is_contiguous() and not inplace and is_plain(input):
        return _PLAIN["rrelu_with_mask"](input, _draw_state(input), lower, upper)[0]
    if input.is_contiguous() and not sharding_for(input):
        return _with_mask("rrelu", input, inplace, _draw_state(input), lower, upper)
    return rrelu_with_noise(input, lower, upper, training, inplace)[0]


def rrelu_(
    input: Tensor, lower: float = 1.0 / 8, upper: float = 1.0 / 3, training: bool = False
) -> Tensor:
    """rrelu in place."""
    return rrelu(input, lower, upper, training, True)
