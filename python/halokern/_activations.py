"""The activations of halokern.functional."""

import math

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from . import _portable
from ._hints import Approximate
from ._library import operator_named
from ._obstacles import ORDINARY, is_eager, sharding_for
from ._operators import OPERATORS
from ._rule import served


def _activation(name: str, input: Tensor, inplace: bool, *options: float) -> Tensor:
    if type(input) in ORDINARY and not is_dynamo_compiling():
        if not inplace:
            return OPERATORS[name](input, *options)
        OPERATORS[name + "_"](input, *options)
        return input
    if inplace:  # a compiler removes these copies
        return input.copy_(_activation(name, input.clone(), False, *options))
    if sharding := sharding_for(input):
        return sharding.pointwise(operator_named(name), input, *options)
    return operator_named(name)(input, *options)


@served()
def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """input where it is positive, and negative_slope * input elsewhere."""
    return _activation("leaky_relu", input, inplace, negative_slope)


@served()
def leaky_relu_(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """leaky_relu in place."""
    return _activation("leaky_relu", input, True, negative_slope)


def _hardtanh(input: Tensor, min_val: float, max_val: float, inplace: bool) -> Tensor:
    if not min_val <= max_val:
        raise ValueError(
            "halokern: min_val cannot be greater than max_val, or either NaN, "
            f"got {min_val} and {max_val}"
        )
    return _activation("hardtanh", input, inplace, min_val, max_val)


@served()
def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """Clamps to [min_val, max_val]."""
    return _hardtanh(input, min_val, max_val, inplace)


@served()
def hardtanh_(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """hardtanh in place."""
    return _hardtanh(input, min_val, max_val, True)


@served()
def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """max(input, 0)."""
    return _activation("relu", input, inplace)


@served()
def relu_(input: Tensor) -> Tensor:
    """relu in place."""
    return _activation("relu", input, True)


@served()
def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """Clamps to [0, 6]."""
    return _activation("relu6", input, inplace)


@served()
def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """relu6(input + 3) / 6."""
    return _activation("hardsigmoid", input, inplace)


@served()
def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """input * hardsigmoid(input)."""
    return _activation("hardswish", input, inplace)


@served()
def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """input where it is positive, and alpha * (exp(input) - 1) elsewhere."""
    return _activation("elu", input, inplace, alpha)


@served()
def elu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    """elu in place. Its gradient needs an alpha of at least 0."""
    return _activation("elu", input, True, alpha)


@served()
def sigmoid(input: Tensor) -> Tensor:
    """1 / (1 + exp(-input))."""
    return _activation("sigmoid", input, False)


@served()
def sigmoid_(input: Tensor) -> Tensor:
    """sigmoid in place."""
    return _activation("sigmoid", input, True)


@served()
def tanh(input: Tensor) -> Tensor:
    """The hyperbolic tangent."""
    return _activation("tanh", input, False)


@served()
def tanh_(input: Tensor) -> Tensor:
    """tanh in place."""
    return _activation("tanh", input, True)


@served()
def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """log(1 + exp(beta * input)) / beta, and input itself where beta * input > threshold."""
    return _activation("softplus", input, False, beta, threshold)


@served(_portable.gelu, scripted=_portable.gelu)
def gelu(input: Tensor, approximate: Approximate = "none") -> Tensor:
    """input times the normal distribution function of input, or its approximation by "tanh"."""
    if approximate not in ("none", "tanh"):
        raise RuntimeError(f"halokern: approximate must be 'none' or 'tanh', got {approximate!r}")
    return _activation("gelu" if approximate == "none" else "gelu_tanh", input, False)


@served()
def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """input * sigmoid(input)."""
    return _activation("silu", input, inplace)


@served()
def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """input * tanh(softplus(input))."""
    return _activation("mish", input, inplace)


def _check_rrelu_bounds(lower: float, upper: float) -> None:
    if not -math.inf < lower <= upper < math.inf:
        raise RuntimeError(
            f"halokern: rrelu needs finite bounds with lower at most upper, got {lower} and {upper}"
        )


def _draw_state(input: Tensor) -> Tensor:
    """Drawn on the device, the state follows torch.manual_seed, checkpointing and graph replay."""
    return torch.randint(1 << 62, (2,), device=input.device)


def _rrelu_with_noise(
    input: Tensor, lower: float, upper: float, training: bool, inplace: bool
) -> tuple[Tensor, Tensor]:
    if inplace and not is_eager(input):
        output, noise = _rrelu_with_noise(input.clone(), lower, upper, training, False)
        return input.copy_(output), noise
    state = _draw_state(input) if training else None
    if inplace:
        return input, OPERATORS["rrelu_"](input, state, lower, upper)
    if sharding := sharding_for(input):
        return sharding.rrelu(input, state, lower, upper)
    return operator_named("rrelu")(input, state, lower, upper, 0)


def _rrelu(input: Tensor, lower: float, upper: float, training: bool, inplace: bool) -> Tensor:
    _check_rrelu_bounds(lower, upper)
    if not training:
        return _activation("leaky_relu", input, inplace, (lower + upper) / 2)
    # In other layouts a draw costs four times as much, and so the noise is worth keeping.
    eager = is_eager(input)
    if not input.is_contiguous() or (not eager and sharding_for(input)):
        return _rrelu_with_noise(input, lower, upper, training, inplace)[0]
    arguments = input, _draw_state(input), lower, upper
    if eager and inplace:
        OPERATORS["rrelu_with_mask_"](*arguments)
        return input
    if eager:
        return OPERATORS["rrelu_with_mask"](*arguments)[0]
    output = operator_named("rrelu_with_mask")(*arguments)[0]
    return input.copy_(output) if inplace else output


@served(_portable.rrelu_with_noise, operator="rrelu")
def rrelu_with_noise(
    input: Tensor,
    lower: float = 1.0 / 8,
    upper: float = 1.0 / 3,
    training: bool = False,
    inplace: bool = False,
) -> tuple[Tensor, Tensor]:
    """rrelu, and the factor that it applied to each element."""
    _check_rrelu_bounds(lower, upper)
    return _rrelu_with_noise(input, lower, upper, training, inplace)


@served()
def rrelu(
    input: Tensor,
    lower: float = 1.0 / 8,
    upper: float = 1.0 / 3,
    training: bool = False,
    inplace: bool = False,
) -> Tensor:
    """leaky_relu with a random slope for each element in training, and the mean slope otherwise."""
    return _rrelu(input, lower, upper, training, inplace)


@served()
def rrelu_(
    input: Tensor, lower: float = 1.0 / 8, upper: float = 1.0 / 3, training: bool = False
) -> Tensor:
    """rrelu in place."""
    return _rrelu(input, lower, upper, training, True)
